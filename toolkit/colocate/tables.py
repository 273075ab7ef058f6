"""Recorded pairs: a table holds two jobs at one size, alone and together, from one machine."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import median
from typing import Literal

import msgspec
import numpy as np
import pandas as pd

from toolkit.colocate.pairs import Example, Result
from toolkit.colocate.schedule import Entry
from toolkit.colocate.setting import DEFAULT, OWN, PairSetting, Setting
from toolkit.colocate.solo import Cost, Known
from toolkit.colocate.together import Outcome
from toolkit.errors import InputError, unknown
from toolkit.shipped import DATA

FORMAT, ABOUT, TURNS, PAIRS = 1, "about.json", "turns.jsonl", DATA / "pairs"

type Use = Literal["training", "test"]


class About(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    jobs: tuple[str, str]
    size: str
    use: Use
    complete: bool = False
    recorded: str
    machine: dict[str, str | int]
    versions: dict[str, str]


class Recorded(msgspec.Struct, omit_defaults=True):
    """A line of a table. A job that ran `alone` has its setting in `setting.first`."""

    setting: PairSetting
    outcome: Outcome
    alone: int | None = None
    properties: list[str] = []  # On a job's first run, which is its profile.

    @property
    def result(self) -> Result:
        if not (result := self.outcome.result):
            raise InputError("A table of pairs holds only turns that finished, with their energy.")
        return result


def read_about(folder: Path) -> About:
    try:
        about = msgspec.json.decode((folder / ABOUT).read_bytes(), type=About)
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / ABOUT} does not describe a table of pairs: {error}.") from None
    if about.format != FORMAT:
        raise InputError(f"{folder} has format {about.format}, and this tunebook reads format {FORMAT}.")
    return about


def read_turns(folder: Path) -> list[Recorded]:
    try:
        return msgspec.json.Decoder(Recorded).decode_lines((folder / TURNS).read_bytes())
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / TURNS} is damaged: {error}.") from None


def profiles(turns: list[Recorded], about: About) -> tuple[Known, Known]:
    memory = int(about.machine["memory_bytes"])
    first, second = (Known.of(turn.outcome.runs[0], turn.properties, memory) for turn in turns[:2])
    if not first or not second:
        raise InputError("A table of pairs starts with a finished run of each job alone.")
    return first, second


def repeats(turns: list[Recorded], alone: int | None = None) -> dict[PairSetting, list[Result]]:
    found = defaultdict(list)
    for turn in turns:
        if turn.alone == alone:
            found[turn.setting].append(turn.result)
    return found


def typical(results: list[Result]) -> Result:
    return Result(*map(median, zip(*results, strict=True)))


class PairTable:
    """`source` is a folder, or a bundled table's name. A repeated setting counts by its medians."""

    def __init__(self, source: str | Path) -> None:
        folder = Path(source) if Path(source, ABOUT).is_file() else PAIRS / source
        if not (folder / ABOUT).is_file():
            raise unknown("folder or table of pairs", str(source), [path.name for path in PAIRS.glob("*")])
        self.name, self.about, turns = folder.absolute().name, read_about(folder), read_turns(folder)
        if not self.about.complete:
            raise InputError(f"The recording in {folder} is not complete. Resume it first.")
        self.known = profiles(turns, self.about)
        self.solos = self.known[0].solo, self.known[1].solo
        self.source = self.known[0].origin.partition(" ")[0]  # Of its energy.
        self.repeats = repeats(turns)
        self.results = {setting: typical(results) for setting, results in self.repeats.items()}
        self.alone: list[dict[Setting, Cost]] = [
            {setting.first: typical(results).cost for setting, results in repeats(turns, job).items()} for job in (0, 1)
        ]

    @property
    def apart(self) -> Cost:
        """One after the other, untuned."""
        return self.alone[0][OWN] + self.alone[1][OWN]

    @property
    def noise(self) -> float:
        """The standard deviation of the logarithm of EDP, between repeats of the default."""
        return float(np.std(np.log([result.cost.edp for result in self.repeats[DEFAULT]]), ddof=1))

    def examples(self) -> list[Example]:
        """With each job's typical cost alone: a slow first run would make its partner look like a help."""
        first, second = (
            msgspec.structs.replace(solo, seconds=runs[OWN].seconds, joules=runs[OWN].joules)
            for solo, runs in zip(self.solos, self.alone, strict=True)
        )
        default = self.results[DEFAULT]
        return [
            Example(
                (first, second), setting, result, None if setting == DEFAULT else default, len(self.repeats[setting])
            )
            for setting, result in self.results.items()
        ]


_bundled_table = cache(PairTable)


def pair_tables(use: Use | None = None, folder: Path = PAIRS) -> list[PairTable]:
    """By default, those that come with tunebook."""
    read = _bundled_table if folder == PAIRS else PairTable
    places = (file.parent for file in sorted(folder.glob(f"*/{ABOUT}")))
    return [read(place) for place in places if use in (None, read_about(place).use)]


def recorded_queue(tables: list[PairTable]) -> list[Entry]:
    """Each of their jobs once at each size, with a recorded profile."""
    jobs = {
        f"{name}, {table.about.size}": known
        for table in tables
        for name, known in zip(table.about.jobs, table.known, strict=True)
    }
    return [Entry(name, known) for name, known in jobs.items()]


def database(tables: list[PairTable]) -> pd.DataFrame:
    """The paper's Table IV. `edp` is relative to the pair's default, and `source` is that of its energy."""
    rows = []
    for table in tables:
        about, default = table.about, table.results[DEFAULT].cost.edp
        for setting, result in table.results.items():
            row: dict[str, object] = {"table": table.name, "size": about.size}
            for side, solo, own in zip("ab", table.solos, (setting.first, setting.second), strict=True):
                figures = {"class": solo.kind} | msgspec.structs.asdict(own)
                row |= {f"{name}_{side}": value for name, value in figures.items()}
            rows.append(
                row | {"frequency": setting.frequency, "edp": result.cost.edp / default, "source": table.source}
            )
    return pd.DataFrame(rows)
