"""What one run of a job gave."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from toolkit.energy.meter import Energy
from toolkit.nodes.usage import Usage

ENERGY_COLUMNS = ("joules", "active_joules", "edp")

type RunStatus = Literal["succeeded", "failed", "capped", "hung"]


@dataclass(frozen=True)
class Finding:
    """The evidence is measured. The savings are modelled: `share` of the job's time, or for waste, of its cost."""

    kind: str
    evidence: str
    advice: str
    settings: dict[str, str] = field(default_factory=dict)
    share: float = 0
    seconds: float | None = None
    cost_share: float = 0


class Stage(Struct, kw_only=True, omit_defaults=True):
    """A Spark stage, or a MapReduce job's maps or reduces."""

    name: str
    seconds: float  # Its part of the wall time.
    tasks: int
    busy_seconds: float
    task_seconds: list[float]  # Sorted. Of many tasks, evenly spaced ones.
    input_bytes: int | None = None  # Spark only, like the next.
    shuffle_bytes: int | None = None


class Run(Struct, kw_only=True, omit_defaults=True):
    """What was not measured is None or absent. All text is free of secrets."""

    status: RunStatus
    seconds: float | None  # Wall time of the whole command, less the queue's. For a stopped run, a lower bound.
    queued_seconds: float | None = None  # Only on a cluster, and where the job's log shows it.
    fault: str | None = None  # What went wrong with the cluster. Such a run says nothing of its configuration.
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
    cores: int | None = None  # That the job could have used.
    peak_bytes: dict[str, int] = {}  # The most that was used of each setting that gives memory.
    stages: list[Stage] = []
    findings: list[Finding] = []
    usage: Usage | None = None  # On this machine. For a job on a cluster, that is the client's.
    energy: Energy | None = None


def energy_columns(run: Run | None, origin: str) -> dict[str, float | str | None]:
    """A run's part of a table. Energy of any other origin is left out, so that no table mixes two."""
    if not run or not run.seconds or not (energy := run.energy) or not energy.joules or energy.origin != origin:
        return dict.fromkeys([*ENERGY_COLUMNS, "source"])
    figures = energy.joules, energy.active_joules(run.seconds), energy.delay_product(run.seconds)
    return {**dict(zip(ENERGY_COLUMNS, figures, strict=True)), "source": energy.source}
