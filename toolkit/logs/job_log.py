"""The record that every log reader returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from toolkit.logs.secrets import Scrubber

type Status = Literal["succeeded", "failed", "killed", "incomplete", "unknown"]

MISSING = -1
_TASK_NUMBERS = ("stage", "stage_attempt", "partition", "launched_ms", "finished_ms")


def executor_table(executors: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    numbers = ["cores", "added_ms", "removed_ms", "peak_heap_bytes"]
    table = pd.DataFrame(list(executors), columns=["executor", "host", *numbers, "reason"], dtype=object)
    return table.astype(dict.fromkeys(numbers, "Int64"))


def hadoop_tasks(attempts: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each attempt, with its counters. The maps are stage 0, and the reduces stage 1."""
    rows = [{"task": name, "stage_attempt": 0, **task, **task["counters"]} for name, task in attempts.items()]
    texts = ("task", "executor", "outcome", "error")
    columns = dict.fromkeys(["task", *_TASK_NUMBERS, *texts, *(name for row in rows for name in row)])
    columns.pop("counters", None)
    kinds: dict[str, Any] = {name: "str" if name in texts else "Int64" for name in columns}
    return pd.DataFrame({name: pd.array([row.get(name) for row in rows], dtype=kind) for name, kind in kinds.items()})


def hadoop_stages(tasks: pd.DataFrame) -> pd.DataFrame:
    phases = tasks.groupby(["stage", "stage_attempt"], as_index=False).agg(
        tasks=("partition", "nunique"), submitted_ms=("launched_ms", "min"), completed_ms=("finished_ms", "max")
    )
    return phases.assign(name=[("map", "reduce")[stage] for stage in phases.stage])


@cache
def _no_rows() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    return hadoop_tasks({}), hadoop_stages(hadoop_tasks({})), executor_table([])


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
    queued_seconds: float | None = None  # Until the cluster granted a first container. None: it gave none.
    input_files: int | None = None  # Only Hadoop's console says.
    counters: dict[str, int] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    # Settings that the job's code changed for a SQL query. None: the log holds no query.
    sql_settings: dict[str, str] | None = None
    tasks: pd.DataFrame = field(default_factory=lambda: _no_rows()[0].copy())
    stages: pd.DataFrame = field(default_factory=lambda: _no_rows()[1].copy())
    executors: pd.DataFrame = field(default_factory=lambda: _no_rows()[2].copy())
    settings_only: bool = False  # Read from a configuration file.
    notes: list[str] = field(default_factory=list)

    def successful_tasks(self) -> pd.DataFrame:
        """One task for each piece of work: no failure, speculative twin or recomputation."""
        return self.tasks[self.tasks.outcome == "succeeded"].drop_duplicates(["stage", "partition"], keep="last")

    def scrub(self, scrubber: Scrubber) -> Self:
        """Takes the secrets out of this log."""
        self.settings = scrubber.settings(self.settings)
        self.sql_settings = self.sql_settings and scrubber.settings(self.sql_settings)
        self.name, self.error = (text and scrubber.text(text) for text in (self.name, self.error))
        for table in (self.tasks, self.stages, self.executors):
            for column in {"name", "error", "reason"} & set(table):
                texts = table[column].dropna().unique()
                if changed := {text: clean for text in texts if (clean := scrubber.text(text)) != text}:
                    table[column] = table[column].astype("str").replace(changed)
        return self

    def __repr__(self) -> str:
        return f"JobLog({self.engine} {self.id}, {self.status}, seconds={self.seconds}, {len(self.tasks)} tasks)"


def whole_numbers(rows: NDArray[np.int64], missing: NDArray[np.bool], columns: Sequence[str]) -> pd.DataFrame:
    """A table over `rows`, without a copy of them."""
    masked = {name: pd.arrays.IntegerArray(rows[:, i], missing[:, i]) for i, name in enumerate(columns)}
    return pd.DataFrame(masked, copy=False)
