"""A cost model in the style of Herodotou et al.'s Starfish, and Gunther's Fig. 3 and Table 1. It is not their code."""

import math

import numpy as np
import pandas as pd

from toolkit.engines.presets import REDUCES, SORT_MB
from toolkit.engines.run import Run
from toolkit.papers.cases import Case
from toolkit.papers.claims import Claim, sized
from toolkit.papers.surfaces import surface
from toolkit.space import Config
from toolkit.units import MIB

# Hadoop's: the buffer's bytes for each record's index, how full it spills, and how many spills one merge takes.
_INDEX_BYTES, _SPILL_AT, _MERGED = 16, 0.8, 10


def map_times(run: Run) -> list[float]:
    return sorted(seconds for stage in run.stages if stage.name == "map" for seconds in stage.task_seconds)


class CostModel:
    """Predicts every configuration from one run, of the rule of thumb.

    1. A map task costs the profile's mean time for each record that it reads or spills. A small buffer spills it again.
    2. The reduce tasks share the profile's reduce time equally.
    3. A phase takes waves times task time, and the rest of the job what it took. Tasks never slow each other.
    4. The profile compressed nothing, so compression has neither cost nor gain.
    """

    def __init__(self, case: Case) -> None:
        self._case, self._counters, stages = case, case.profile.counters, case.profile.stages
        maps = [stage for stage in stages if stage.name == "map"]
        self._rounds, self._tasks = len(maps), sum(stage.tasks for stage in maps)
        self._record_seconds = sum(stage.busy_seconds for stage in maps) / self._records(case.thumb)
        self._reduce_seconds = sum(stage.busy_seconds for stage in stages if stage.name == "reduce")
        self._other_seconds = case.thumb_seconds - sum(stage.seconds for stage in stages)

    def _records(self, config: Config) -> float:
        written = self._counters["MAP_OUTPUT_RECORDS"]
        task_bytes = (self._counters["MAP_OUTPUT_BYTES"] + _INDEX_BYTES * written) / self._tasks
        spills = max(1, math.ceil(task_bytes / (_SPILL_AT * int(config[SORT_MB] or 0) * MIB)))
        return self._counters["MAP_INPUT_RECORDS"] + written * (1 + math.ceil(math.log(spills, _MERGED)))

    def map_seconds(self, config: Config) -> float:
        """Of one task."""
        return self._record_seconds * self._records(config) / self._tasks

    def seconds(self, config: Config) -> float:
        map_slots, reduce_slots = (int(config[name] or self._case.runs[name].max()) for name in self._case.slots)
        reduces = int(config[REDUCES] or 1)
        maps = self._rounds * math.ceil(self._tasks / self._rounds / map_slots) * self.map_seconds(config)
        return self._other_seconds + maps + math.ceil(reduces / reduce_slots) * self._reduce_seconds / reduces

    def pick(self) -> Config:
        """Of equal predictions, the one that changes the fewest knobs, and then the least."""

        def rank(config: Config) -> tuple[float, int, list[int]]:
            changes = sum(value != self._case.thumb[name] for name, value in config.items())
            return round(self.seconds(config), 6), changes, [int(value or 0) for value in config.values()]

        return min(self._case.table.offers(), key=rank)


def three_runs(case: Case) -> list[tuple[Config, Run]]:
    """Like the paper's: the rule of thumb, then the most reduce tasks, then the most slots too."""
    most = {name: int(case.runs[name].max()) for name in (REDUCES, *case.slots)}
    return [case.near({}), case.near({REDUCES: most[REDUCES]}), case.near(dict(most))]


def table_1(case: Case) -> pd.DataFrame:
    model, rows = CostModel(case), []
    for config, run in three_runs(case):
        times = pd.Series(map_times(run))
        knobs = [config[name] for name in (*case.slots, REDUCES)]
        rows.append((*knobs, run.seconds, times.mean(), times.std(), model.map_seconds(config), model.seconds(config)))
    measured = [f"{name} (s, measured)" for name in ("job", "mean map", "standard deviation")]
    columns = ["map slots", "reduce slots", "reduce tasks", *measured, "map (s, modelled)", "job (s, modelled)"]
    return pd.DataFrame(rows, columns=columns).round(2)


def claims(sort: Case) -> list[Claim]:
    configs = sort.runs.drop(columns="value").to_dict("records")
    runs = [sort.table.run({str(name): value for name, value in config.items()}) for config in configs]
    means = surface(sort, [REDUCES], pd.Series([np.mean(map_times(run)) for run in runs], sort.runs.index)).middle
    table = table_1(sort)
    return [
        sized(
            "More reduce tasks shorten the map tasks, which a Starfish-style model holds constant (Fig. 3)",
            1 - 11 / 18,
            1 - means.iloc[-1] / means.iloc[0],
            how=f"On {sort.name}, from {means.index[0]} to {means.index[-1]} reduce tasks. Theirs competed with the"
            " maps for the disks; Hadoop's local runner starts none until the maps have ended.",
        ),
        sized(
            "Map times vary widely within a job: the standard deviation over the mean, at most (Table 1)",
            0.9,
            (table["standard deviation (s, measured)"] / table["mean map (s, measured)"]).max(),
            how=f"On three runs of {sort.name}. In so short a job, the first tasks also warm up the JVM.",
        ),
    ]
