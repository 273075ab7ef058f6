"""What a run keeps of its logs: enough to steer a search, and small enough to store for every run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from toolkit.classify.diagnosis import ranked_findings
from toolkit.classify.timeline import STAGE, Timeline
from toolkit.engines.run import Finding, Run, Stage
from toolkit.logs.job_log import JobLog

MAX_STAGES, MAX_TASK_TIMES = 50, 21


def _stages(timeline: Timeline) -> Iterator[Stage]:
    seconds, places = timeline.tasks.seconds.to_numpy(), timeline.tasks.groupby(STAGE).indices
    for stage in timeline.stages.nlargest(MAX_STAGES, "wall").sort_values("start").to_dict("records"):
        times = np.sort(seconds[places[stage["stage"], stage["stage_attempt"]]])
        kept = np.linspace(0, len(times) - 1, min(len(times), MAX_TASK_TIMES)).round().astype(int)
        read, fetched = (
            None if pd.isna(n := stage.get(name)) else int(n or 0) for name in ("inputBytes", "shuffleReadBytes")
        )
        yield Stage(
            name=f"stage {stage['stage']}" if timeline.job.engine == "spark" else stage["name"],
            seconds=round(stage["wall"], 3),
            tasks=len(times),
            busy_seconds=round(stage["busy"], 3),
            task_seconds=times[kept].round(3).tolist(),
            input_bytes=read,
            shuffle_bytes=fetched,
        )


def add_digest(run: Run, logs: Sequence[JobLog]) -> None:
    """A command may run several jobs. Their findings of one kind add up, as shares of the whole command's time."""
    if not logs or not run.seconds or run.status not in ("succeeded", "failed"):
        return
    timelines = [Timeline(log) for log in logs]
    run.stages = [stage for timeline in timelines if len(timeline.tasks) for stage in _stages(timeline)]
    by_kind: dict[str, Finding] = {}
    for finding in (finding for timeline in timelines for finding in ranked_findings(timeline)):
        first = by_kind.get(finding.kind, replace(finding, share=0))
        whole = finding.share == 1 or finding.seconds is None
        share = min(1, first.share + (finding.share if whole else (finding.seconds or 0) / run.seconds))
        by_kind[finding.kind] = replace(first, share=round(share, 4), seconds=round(share * run.seconds, 3))
    run.findings = sorted(by_kind.values(), key=lambda finding: finding.share, reverse=True)
