"""The record that every log reader returns."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

type Status = Literal["succeeded", "failed", "killed", "incomplete", "unknown"]

MISSING = -1


@dataclass(kw_only=True, repr=False, eq=False)
class JobLog:
    """One Spark application attempt or one MapReduce job. What the log lacks is None or absent, never 0."""

    engine: Literal["spark", "mapreduce"]
    path: str
    id: str | None = None
    attempt: str | None = None
    name: str | None = None
    version: str | None = None
    status: Status = "unknown"
    error: str | None = None
    started_ms: int | None = None
    seconds: float | None = None
    counters: dict[str, int] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    # Settings that the job's code changed for a SQL query. None: the log holds no query.
    sql_settings: dict[str, str] | None = None
    tasks: pd.DataFrame = field(default_factory=pd.DataFrame)
    stages: pd.DataFrame = field(default_factory=pd.DataFrame)
    executors: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)

    def successful_tasks(self) -> pd.DataFrame:
        """One task for each piece of work: no failure, speculative twin or recomputation."""
        if self.tasks.empty:
            return self.tasks
        return self.tasks[self.tasks.outcome == "succeeded"].drop_duplicates(["stage", "partition"], keep="last")

    def __repr__(self) -> str:
        return f"JobLog({self.engine} {self.id}, {self.status}, seconds={self.seconds}, {len(self.tasks)} tasks)"


def whole_numbers(flat: array[int], columns: Sequence[str]) -> pd.DataFrame:
    """A table over rows packed end to end, without a copy of them. MISSING becomes <NA>."""
    rows = np.frombuffer(flat, np.int64).reshape(-1, len(columns))
    masked = {name: pd.arrays.IntegerArray(rows[:, i], rows[:, i] == MISSING) for i, name in enumerate(columns)}
    return pd.DataFrame(masked, copy=False)
