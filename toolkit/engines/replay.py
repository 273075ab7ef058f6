"""Answers from a recorded table, in place of a cluster."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import pandas as pd

from toolkit.engines.base import Engine, Launch
from toolkit.engines.run import Run
from toolkit.errors import InputError, unknown
from toolkit.knob import Value
from toolkit.logs.table import read_table
from toolkit.shipped import DATA
from toolkit.space import Config, Key, Space

TABLE, DETAILS = "runs.csv", "runs.jsonl"


class RecordedRun(msgspec.Struct):
    """A line of the details beside a table."""

    config: dict[str, Value]
    run: Run


def _typical(runs: list[Run]) -> Run:
    """The middle one, or one that went wrong. Like its time, its energy is the median of all."""
    run = next((run for run in runs if run.reason), runs[len(runs) // 2])
    joules = [run.energy.joules for run in runs if run.energy and run.energy.joules]
    if run.energy and run.energy.joules and not run.reason:
        run.energy.joules = median(joules)
    return run


def recordings() -> dict[str, Path]:
    """The tables that come with tunebook."""
    return {file.parent.name: file for file in sorted(DATA.glob(f"*/{TABLE}"))}


class Replay(Engine):
    """`table` is a CSV of knobs and a `value` in seconds, a recording's folder, or a bundled recording's name.

    A repeated configuration counts by its median, and as failed if any of its runs did.
    The baseline is the first row, with `start` laid over it.
    """

    live = False

    def __init__(self, table: str | Path, *, start: Mapping[str, Value] | None = None) -> None:
        path = Path(table, TABLE) if Path(table, TABLE).is_file() else Path(table)
        if not path.is_file():
            if str(table) not in recordings():
                raise unknown("file or recording", str(table), recordings())
            path = recordings()[str(table)]
        self.name = path.absolute().parent.name if path.name == TABLE else path.stem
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
        self._details = self._read_details(path.with_name(DETAILS)) if path.name == TABLE else {}
        self.run({})

    def _read_details(self, path: Path) -> dict[Key, Run]:
        try:
            lines = msgspec.json.Decoder(RecordedRun).decode_lines(path.read_bytes()) if path.exists() else []
        except msgspec.DecodeError as error:
            raise InputError(f"{path} is damaged: {error}.") from None
        runs: defaultdict[Key, list[Run]] = defaultdict(list)
        for line in sorted(lines, key=lambda line: line.run.seconds or 0):
            runs[tuple(knob.match(line.config.get(name)) for name, knob in self.space.knobs.items())].append(line.run)
        return {key: _typical(alike) for key, alike in runs.items()}

    @property
    def table(self) -> pd.DataFrame:
        """A row for each recorded configuration."""
        return pd.DataFrame(self._configs).assign(value=pd.Series(self._values.values(), dtype=float))

    def run(self, config: Config, cap: float | None = None, *, launch: Launch | None = None) -> Run:
        whole = self.start | config
        if len(whole) > len(self.start) or (key := tuple(whole.values())) not in self._values:
            raise InputError(f"The table {self.name} holds no run of {whole}.")
        seconds, run = self._values[key], self._details.get(key) or Run(status="succeeded", seconds=None)
        if cap is not None and (seconds or run.seconds or 0) > cap:
            return Run(status="capped", seconds=cap, reason=f"Stopped after {cap:.1f} s.")
        if seconds is None:
            return msgspec.structs.replace(run, status="failed", reason=run.reason or "The recorded run failed.")
        return msgspec.structs.replace(run, status="succeeded", seconds=seconds, reason=None)

    def energy_origin(self) -> str | None:
        return next((run.energy.origin for run in self._details.values() if run.energy), None)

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
