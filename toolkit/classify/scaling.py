"""How long a Spark application would take on other numbers of executors."""

import heapq
from collections.abc import Iterable

import pandas as pd

from toolkit.classify.timeline import STAGE, Timeline
from toolkit.errors import InputError
from toolkit.logs.job_log import JobLog
from toolkit.logs.spark_settings import is_local

type _Stage = tuple[float, float, list[float]]  # Its start, its end, and its tasks' seconds in launch order.


def _replay(stages: list[_Stage], slots: int, seconds: float) -> float:
    """Schedules the recorded tasks, first come first served.

    A stage waits for every stage that had ended when it began, which covers its parents and the driver's earlier
    actions, and then for as long as the driver took in between.
    """
    free = [0.0] * slots
    running: list[tuple[float, float]] = []  # Each stage's recorded end, and its end here.
    last_recorded = last_here = 0.0
    for start, end, tasks in [*stages, (seconds, seconds, [])]:
        while running and running[0][0] <= start:
            last_recorded, here = heapq.heappop(running)
            last_here = max(last_here, here)
        finish = ready = last_here + start - last_recorded
        for task in tasks:
            heapq.heapreplace(free, done := max(free[0], ready) + task)
            finish = max(finish, done)
        heapq.heappush(running, (end, finish))
    return finish


def scaling(job: JobLog, executors: Iterable[int] | None = None) -> pd.DataFrame:
    """Modelled seconds at each count of executors; under a local master, of cores. Empty if no Spark task ran.

    Tasks keep their recorded length and number, so contention, spill and adaptive plans are not modelled.
    """
    timeline = Timeline(job)
    if job.engine != "spark" or timeline.stages.empty:
        return pd.DataFrame(columns=["executors", "cores", "seconds", "recorded"])
    sizes = job.executors.cores.dropna()
    each = timeline.task_cpus if is_local(job.settings) or sizes.empty else max(1, int(sizes.max()))
    recorded = max(1, round(timeline.cores[1].max() / each))
    counts = sorted(set(executors or [max(1, round(recorded * factor)) for factor in (0.25, 0.5, 1, 2, 4)]))
    if counts[0] < 1:
        raise InputError("A count of executors must be at least 1.")
    groups = timeline.tasks.sort_values("start").groupby(STAGE, sort=False)
    stages = list(zip(groups.start.min(), groups.end.max(), groups.seconds.agg(list), strict=True))

    def modelled(count: int) -> float:
        return _replay(stages, min(max(1, count * each // timeline.task_cpus), len(timeline.tasks)), timeline.seconds)

    # Scaled so that the model agrees with the one run that we know.
    scale = timeline.seconds / modelled(recorded)
    rows = [(count, count * each, scale * modelled(count), count == recorded) for count in counts]
    return pd.DataFrame(rows, columns=["executors", "cores", "seconds", "recorded"])
