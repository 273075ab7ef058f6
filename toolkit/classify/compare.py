"""Two runs side by side: what changed, and where the time went."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from toolkit.classify.timeline import Timeline
from toolkit.errors import InputError
from toolkit.logs.job_log import JobLog

# These differ between any two runs.
_VOLATILE = re.compile(
    r"spark\.(app\.(id|startTime|submitTime|attempt\.id|initial\..*)|driver\.(port|host|appUIAddress)|eventLog\.dir"
    r"|repl\..*|ui\.proxyBase|org\.apache\.hadoop\.yarn\..*|yarn\.app\..*)"
    r"|mapreduce\.job\.(dir|jar|id|submithost.*|cache\..*timestamps|application\.attempt\.id)"
)


@dataclass(frozen=True)
class Comparison:
    """Each table has the columns before and after. `time` and `stages` are in seconds, the largest change first."""

    settings: pd.DataFrame
    time: pd.DataFrame
    stages: pd.DataFrame
    counters: pd.DataFrame


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> pd.DataFrame:
    names = [n for n in sorted({*before, *after}) if before.get(n) != after.get(n) and not _VOLATILE.fullmatch(n)]
    rows = [(before.get(name), after.get(name)) for name in names]
    return pd.DataFrame(rows, index=names, columns=["before", "after"], dtype=object)


def _moved(before: pd.Series[float], after: pd.Series[float]) -> pd.DataFrame:
    both = pd.DataFrame({"before": before, "after": after})
    both["change"] = both.after.fillna(0) - both.before.fillna(0)
    return both.sort_values("change", key=abs, ascending=False)


def _stage_seconds(timeline: Timeline) -> pd.Series[float]:
    """By name, which says where in the code a stage is. Its number can differ between runs."""
    stages = timeline.stages
    return stages.wall.groupby(stages["name"].fillna("unnamed")).sum()


def compare(before: JobLog, after: JobLog) -> Comparison:
    if before.engine != after.engine:
        raise InputError(f"{before.path} is a {before.engine} job and {after.path} a {after.engine} job.")
    timelines = [Timeline(before), Timeline(after)]
    timed = all(len(timeline.tasks) for timeline in timelines)
    whole = (pd.Series({"whole job": job.seconds}, dtype=float) for job in (before, after))
    settings = [job.settings | (job.sql_settings or {}) for job in (before, after)]
    return Comparison(
        # A log with no settings says nothing about them: it does not say that all were unset.
        settings=_changed(*settings) if all(settings) else _changed({}, {}),
        time=_moved(*map(Timeline.breakdown, timelines)) if timed else _moved(*whole).dropna(),
        stages=_moved(*map(_stage_seconds, timelines)).iloc[: None if timed else 0],
        counters=_changed(before.counters, after.counters),
    )
