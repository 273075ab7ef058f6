"""Where a job's wall time went, stage by stage. Times are seconds since the job's start."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from toolkit.arrays import Floats
from toolkit.logs.job_log import JobLog

STAGE = ["stage", "stage_attempt"]


def level(starts: ArrayLike, ends: ArrayLike, weights: ArrayLike = 1.0) -> tuple[Floats, Floats]:
    """The moments at which intervals start or end, and the total weight of those open just after each."""
    starts, ends = np.asarray(starts, float), np.asarray(ends, float)
    steps = np.broadcast_to(np.asarray(weights, float), starts.shape)
    times, places = np.unique(np.concatenate([starts, ends]), return_inverse=True)
    return times, np.bincount(places, np.concatenate([steps, -steps]), len(times)).cumsum()


def _integral(times: Floats, heights: Floats, starts: ArrayLike, ends: ArrayLike) -> Floats:
    area = np.concatenate([[0], (heights[:-1] * np.diff(times)).cumsum()])
    before, after = np.interp(np.array([starts, ends], float), times, area)
    return np.asarray(after - before)


class Timeline:
    """Built from the tasks that have both a start and an end."""

    def __init__(self, job: JobLog) -> None:
        self.job = job
        timed = job.tasks[(job.tasks.launched_ms > 0) & (job.tasks.finished_ms >= job.tasks.launched_ms)]
        self.origin_ms = min([*timed.launched_ms.nsmallest(1), job.started_ms or np.inf])
        start, end = ((timed[name] - self.origin_ms).astype(float) / 1000 for name in ("launched_ms", "finished_ms"))
        self.tasks = timed.assign(start=start, end=end, seconds=end - start)
        self.seconds = float(max([job.seconds or 0, *end.nlargest(1)]))
        cpus = job.settings.get("spark.task.cpus", "1")
        self.task_cpus = int(cpus) if cpus.isdecimal() and int(cpus) else 1

    @cached_property
    def cores(self) -> tuple[Floats, Floats]:
        """The cores held over time. Where the log names none: as many as ever ran tasks at once."""
        executors = self.job.executors.dropna(subset=["cores", "added_ms"])
        if executors.empty:
            return np.zeros(1), np.array([level(self.tasks.start, self.tasks.end)[1].max(initial=1)])
        added, removed = (
            (executors[name] - self.origin_ms).astype(float) / 1000 for name in ("added_ms", "removed_ms")
        )
        return level(added, removed.fillna(self.seconds + 1), executors.cores)

    @cached_property
    def stages(self) -> pd.DataFrame:
        """A row for each stage attempt. `wall` is its part of the job's time: overlapping stages share theirs."""
        groups = self.tasks.groupby(STAGE)
        stages = groups.agg(
            start=("start", "min"), end=("end", "max"), count=("seconds", "size"), busy=("seconds", "sum")
        )
        stages = stages.assign(typical=groups.seconds.median(), quick=groups.seconds.quantile(0.25))
        stages = stages.join(self.job.stages.set_index(STAGE)).reset_index()
        stages = stages[stages.end > stages.start]
        if stages.empty:
            return stages.assign(wall=0.0, slots=1.0, used=0.0)
        times, running = level(stages.start, stages.end)
        moments, cores = self.cores
        middle = (np.searchsorted(moments, (stages.start + stages.end) / 2, side="right") - 1).clip(0)
        slots = np.maximum(cores[middle] // self.task_cpus, 1)
        busy = _integral(*level(self.tasks.start, self.tasks.end), stages.start, stages.end)
        return stages.assign(
            wall=_integral(times, 1 / running.clip(1), stages.start, stages.end),
            slots=slots,
            used=(busy / (stages.end - stages.start) / slots).clip(upper=1),
        )

    def gaps(self) -> Floats:
        """The stretches with no stage running: before the first, between them, and after the last."""
        stages = self.stages.sort_values("start")
        return (np.array([*stages.start, self.seconds]) - np.array([0, *stages.end.cummax()])).clip(0)

    def wall_of(self, task_seconds: pd.Series[float]) -> pd.Series[float]:
        """The wall time of each stage that goes with so much of its tasks' time."""
        stages = self.stages
        return stages.wall * (task_seconds.astype(float).fillna(0) / stages.busy).clip(0, 1).fillna(0)

    def by_stage(self, values: pd.Series[float]) -> pd.Series[float]:
        """Sums a value of some tasks into the rows of `stages`."""
        sums = values.groupby([self.tasks[name] for name in STAGE]).sum().rename("sum")
        return self.stages[STAGE].join(sums, on=STAGE)["sum"].astype(float).fillna(0)

    def breakdown(self) -> pd.Series[float]:
        """The job's seconds by cause. They add up to the whole; a cause that the log does not time is left out."""
        stages, tasks = self.stages, self.tasks
        good = tasks[tasks.outcome == "succeeded"]
        timers = {"jvmGcTime": 1e3, "GC_TIME_MILLIS": 1e3, "shuffleFetchWaitTime": 1e3, "shuffleWriteTime": 1e9}
        names = ["garbage collection", "garbage collection", "shuffle wait", "shuffle write"]
        parts = {name: good[timer] / timers[timer] for name, timer in zip(names, timers, strict=True) if timer in good}
        if "executorRunTime" in good:
            parts["task launch"] = (good.seconds - good.executorRunTime / 1e3).clip(lower=0)
        parts["failed or killed tasks"] = tasks.seconds[tasks.outcome != "succeeded"]
        seconds = {name: (self.wall_of(self.by_stage(part)) * stages.used).sum() for name, part in parts.items()}
        work = (stages.wall * stages.used).sum() - sum(seconds.values())
        idle = {"idle cores": (stages.wall * (1 - stages.used)).sum(), "no task running": self.gaps().sum()}
        return pd.Series({"task work": work} | seconds | idle, dtype=float)
