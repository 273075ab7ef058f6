"""What one run of a job gave."""

from typing import Literal

from msgspec import Struct

type RunStatus = Literal["succeeded", "failed", "capped", "hung"]


class Run(Struct, kw_only=True, omit_defaults=True):
    """What was not measured is None or absent. All text is free of secrets."""

    status: RunStatus
    seconds: float | None  # Wall time of the whole command. For a stopped run, a lower bound.
    reason: str | None = None
    detail: str | None = None  # The job's own last words, after a failure.
    core_seconds: float | None = None  # Reserved, whether used or not.
    gb_seconds: float | None = None
    input_records: int | None = None  # Of successful tasks.
    output_records: int | None = None
    output_bytes: int | None = None
    counters: dict[str, int] = {}
    settings: dict[str, str] | None = None  # What the job's own log shows. None: no log could be read.
    ineffective: dict[str, str] = {}  # Settings that the job overrides or ignores, and why.
    traits: list[str] = []  # Facts that shape the space, such as "local", "sql" and "single-reducer".
