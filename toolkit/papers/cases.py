"""Gunther's four jobs, as recorded on each testbed."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit.engines import presets
from toolkit.engines.replay import Replay
from toolkit.engines.run import Run
from toolkit.errors import InputError
from toolkit.papers.claims import Claim, untested
from toolkit.search.lattice import Lattice
from toolkit.shipped import DATA
from toolkit.space import Config
from toolkit.study.recording import ABOUT
from toolkit.units import counted

JOBS = ("sort", "terasort", "indexer", "kmeans")  # Our indexer stands for the paper's Nutch.
TESTBEDS = "testbeds"
MIN_CONFIGURATIONS = 80  # Twice the longest search.


class Case:
    """One job on one testbed. Its table's baseline is the rule of thumb."""

    def __init__(self, folder: Path) -> None:
        if not (folder / ABOUT).is_file() or not (about := json.loads((folder / ABOUT).read_bytes()))["complete"]:
            raise InputError(f"{folder} holds no complete recording. `tunebook reproduce --live` makes or resumes it.")
        self.table = Replay(folder, start=about["rule of thumb"])
        self.job, self.thumb = folder.name.removeprefix("mapreduce-"), self.table.start
        on_yarn = presets.MAP_LIMIT in self.thumb
        self.slots = [presets.MAP_LIMIT, presets.REDUCE_LIMIT] if on_yarn else [presets.MAP_SLOTS, presets.REDUCE_SLOTS]
        cores = about["machine"]["cores"]
        own = "YARN" if on_yarn else counted(cores, "core")
        self.testbed = folder.parent.name.replace("-", " ") if folder.parents[1].name == TESTBEDS else own
        self.name = f"{self.job}, {self.testbed}"
        self.profile = self.table.run({})
        if not self.profile.stages or self.profile.status != "succeeded":
            raise InputError(f"In {folder}, the rule of thumb failed, or left no log of its tasks.")
        runs = self.table.table.dropna(subset="value")
        self.runs: pd.DataFrame = runs[(runs[self.slots] > 0).all(axis=1)]  # On YARN, 0 is no limit at all.
        self.best_seconds: float = runs.value.min()
        self.thumb_seconds = self.seconds({})

    def seconds(self, config: Config) -> float:
        run = self.table.run(config)
        return (run.status == "succeeded" and run.seconds) or np.nan

    def near(self, changes: Config) -> tuple[Config, Run]:
        """The recorded configuration that is closest to the rule of thumb with those changes."""
        lattice = Lattice(self.table.space)
        config = lattice.config(lattice.nearest(lattice.rows([self.thumb | changes])[0]))
        return config, self.table.run(config)


def cases(data: str | Path = "") -> list[Case]:
    """From a folder laid out like the bundled `data`: one testbed at its top, and any others in `testbeds`."""
    top = Path(data or DATA).absolute()
    others = sorted(folder for folder in top.glob(f"{TESTBEDS}/*") if folder.is_dir())
    return [Case(testbed / f"mapreduce-{job}") for testbed in [top, *others] for job in JOBS]


def first_testbed(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.testbed == cases[0].testbed]


def if_large_enough(found: Sequence[Claim], cases: Sequence[Case]) -> list[Claim]:
    """Small tables test nothing: their means rest on a run or two, and any search finds their best."""
    if (fewest := min(len(case.table.table) for case in cases)) >= MIN_CONFIGURATIONS:
        return list(found)
    why = f"A table has only {fewest} configurations, and a verdict takes {MIN_CONFIGURATIONS} or more."
    return [untested(claim.claim, claim.published, why) if claim.source == "measured" else claim for claim in found]


def overview(cases: Sequence[Case]) -> pd.DataFrame:
    rows = [(case.job, case.testbed, len(case.table.table), case.thumb_seconds, case.best_seconds) for case in cases]
    columns = ["job", "testbed", "configurations", "rule of thumb (s, measured)", "best (s, measured)"]
    return pd.DataFrame(rows, columns=columns).round(2)
