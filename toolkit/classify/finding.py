"""The parts of the diagnosis that both engines share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from toolkit.classify.timeline import STAGE, Timeline
from toolkit.units import MIB, show_seconds

NO_SETTING = "No setting helps; the code must change:"
HEAP_FULL = re.compile(r"OutOfMemoryError|Java heap space|GC overhead|exit(ed with)? code:? 52\b", re.IGNORECASE)
CONTAINER_FULL = re.compile(r"memory limits?|OOMKilled|exit (code|status)(:| is)? (137|-104)", re.IGNORECASE)
HEALTHY_GC = 0.03
SCAN_BYTES_PER_SECOND = 25 * MIB  # What one task reads and parses, from files of a good size.
_SIZES = ("inputRecords", "shuffleReadRecords", "MAP_INPUT_RECORDS", "REDUCE_INPUT_RECORDS")


@dataclass(frozen=True)
class Outlier:
    """A task that kept its stage waiting. `heavy`: because it had more data than the rest."""

    seconds: float
    heavy: bool
    stage: pd.Series
    evidence: str


def outliers(timeline: Timeline) -> Iterator[Outlier]:
    stages = timeline.stages
    suspects = stages[(stages["count"] >= 2) & (stages.wall * (1 - stages.used) > 0.01 * timeline.seconds)]
    groups = timeline.tasks[timeline.tasks.outcome == "succeeded"].groupby(STAGE)
    for _, stage in suspects.iterrows():
        if len(groups.indices.get(key := tuple(stage[STAGE]), ())) < 2:
            continue
        tasks = groups.get_group(key)
        records = tasks[[name for name in _SIZES if name in tasks]].sum(axis=1)
        slowest = tasks.seconds.nlargest(1).index[0]
        longest, usual = tasks.seconds[slowest], tasks.seconds.drop(slowest).median()
        if longest > 3 * usual:
            usual_records = records.drop(slowest).median()
            counts = f", with {records[slowest]:,} records against {usual_records:,.0f}" if records.any() else ""
            evidence = f"In {stage_name(stage)}, one task took {show_seconds(longest)} and "
            evidence += f"the median {show_seconds(usual)}{counts}."
            saving = min(longest - usual, stage.wall * (1 - stage.used))
            yield Outlier(saving, records[slowest] > 2 * usual_records, stage, evidence)


def stage_name(stage: pd.Series) -> str:
    return f"the {stage['name']} phase" if stage["name"] in ("map", "reduce") else f"stage {stage.stage}"


def failures(timeline: Timeline) -> tuple[float, str, str] | None:
    """The share of the time lost to failed tasks, the evidence, and all the errors as one text."""
    job = timeline.job
    failed = job.tasks[job.tasks.outcome == "failed"]
    errors = failed.error.dropna().astype(str)
    text = "\n".join([*errors.unique(), *job.executors.reason.dropna(), job.error or ""])
    if failed.empty:
        return (1, f"The job failed: {job.error}", text) if job.error and HEAP_FULL.search(text) else None
    lost = timeline.wall_of(timeline.by_stage(timeline.tasks.seconds[timeline.tasks.outcome == "failed"])).sum()
    commonest = f" The commonest error: {errors.mode()[0].strip().partition('\n')[0]}" if len(errors) else ""
    share = 1 if job.status == "failed" else lost / (timeline.seconds or 1)
    return share, f"{len(failed):,} of {len(job.tasks):,} task attempts failed.{commonest}", text
