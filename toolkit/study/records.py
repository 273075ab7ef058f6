"""What a study stores. Any change but a new field with a default is a change of format."""

from typing import Any, Literal

import pandas as pd
from msgspec import Struct

from toolkit.engines.run import Run
from toolkit.knob import Value
from toolkit.study.objective import Objective

FORMAT = 1

type Role = Literal["trial", "recheck", "confirm"]
type Outcome = Literal["succeeded", "failed", "capped", "hung", "different output", "missed deadline", "interrupted"]


class Header(Struct, kw_only=True):
    """The file study.json."""

    format: int = FORMAT
    id: str
    name: str
    created: str
    machine: dict[str, str | int]
    live: bool
    job: dict[str, Any]
    space: dict[str, Any] | None  # As the user gave it.
    objective: Objective
    method: str
    seed: int
    first_launch: int = 0  # Earlier launches were of a job that never got as far as a search.


class Record(Struct, kw_only=True):
    """One launch. It is stored before the job starts, and again with its run."""

    launch: int
    role: Role
    trial: int  # The trial that it runs, confirms or rechecks the input for. Trial 0 is the baseline.
    repeat: int = 0  # Its place in a confirmation.
    changes: dict[str, Value]  # From the user's own settings.
    outcome: Outcome = "interrupted"
    reason: str | None = None
    run: Run | None = None
    elapsed_seconds: float = 0


class Plan(Struct, kw_only=True):
    """The search, as settled after the baseline."""

    space: dict[str, Any]
    start: dict[str, Value]
    left_out: dict[str, str]
    history: list[list[dict[str, Value]]] = []  # The runs of related jobs, so that resuming needs no other folder.

    @property
    def tables(self) -> list[pd.DataFrame]:
        """The history, as a search takes it."""
        return [pd.DataFrame(runs, dtype=object) for runs in self.history]

    def changes(self, config: dict[str, Value]) -> dict[str, Value]:
        return {name: value for name, value in config.items() if value != self.start[name]}


class Verdict(Struct, kw_only=True):
    """`gain` is the share of the baseline's value that the winner saves; `low` and `high` bound it at 95%."""

    kind: Literal["gain", "no significant gain", "deadline met", "not confirmed"]
    summary: str
    trial: int | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    settings: dict[str, Value] = {}  # To adopt. Empty: keep the job as it is.
    command: str | None = None
    settings_file: str | None = None
    notes: list[str] = []
