"""Answers from a recorded table, in place of a cluster."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from toolkit.engines.base import Engine, Launch
from toolkit.engines.run import Run
from toolkit.errors import InputError, unknown
from toolkit.knob import Value
from toolkit.logs.table import read_table
from toolkit.shipped import DATA
from toolkit.space import Config, Key, Space


def recordings() -> dict[str, Path]:
    """The tables that come with tunebook."""
    return {file.parent.name: file for file in sorted(DATA.glob("*/runs.csv"))}


class Replay(Engine):
    """`table` is a CSV of knobs and a `value` in seconds, or the name of a bundled recording.

    A repeated configuration counts by its median, and as failed if any of its runs did.
    The baseline is the first row, with `start` laid over it.
    """

    live = False

    def __init__(self, table: str | Path, *, start: Mapping[str, Value] | None = None) -> None:
        path = Path(table)
        if not path.is_file():
            if str(table) not in recordings():
                raise unknown("file or recording", str(table), recordings())
            path = recordings()[str(table)]
        self.name = path.parent.name if path.name == "runs.csv" else path.stem
        rows = read_table(path)
        self._digest = hashlib.sha256(repr(rows).encode()).hexdigest()
        levels = {name: [config[name] for config, _ in rows] for name in rows[0][0]}
        repeats: defaultdict[Key, list[float | None]] = defaultdict(list)
        for config, value in rows:
            repeats[tuple(config.values())].append(value)
        self._values = {key: None if None in runs else median(filter(None, runs)) for key, runs in repeats.items()}
        self._configs = [dict(zip(levels, key, strict=True)) for key in repeats]
        self.space = Space(levels, only=self._configs)
        self.start = rows[0][0] | self.space.including(start or {})[1]
        self.run({})

    @property
    def table(self) -> pd.DataFrame:
        """A row for each recorded configuration."""
        return pd.DataFrame(self._configs).assign(value=pd.Series(self._values.values(), dtype=float))

    def run(self, config: Config, cap: float | None = None, *, launch: Launch | None = None) -> Run:
        whole = self.start | config
        if len(whole) > len(self.start) or (key := tuple(whole.values())) not in self._values:
            raise InputError(f"The table {self.name} holds no run of {whole}.")
        seconds = self._values[key]
        if seconds is None:
            return Run(status="failed", seconds=None, reason="The recorded run failed.")
        if cap is not None and seconds > cap:
            return Run(status="capped", seconds=cap, reason=f"Stopped after {cap:.1f} s.")
        return Run(status="succeeded", seconds=seconds)

    def identity(self) -> dict[str, Any]:
        return {"table": self._digest, "start": self.start}

    def default_space(self, baseline: Run) -> Space:
        return self.space

    def offers(self) -> list[Config]:
        return self._configs

    def start_value(self, knob: str, baseline: Run) -> Value:
        return self.start[knob]

    def check_space(self, space: Space) -> None:
        raise InputError("A replay offers only its recorded configurations, so it takes no space.")
