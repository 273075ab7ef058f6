"""The interface that live engines and replays share."""

import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toolkit.engines.run import Run
from toolkit.knob import Value
from toolkit.logs.job_log import JobLog
from toolkit.nodes import local
from toolkit.nodes.foreground import Foreground
from toolkit.space import Config, Space


@dataclass(frozen=True)
class Launch:
    """One start of a job. `id` stands for {trial}; scrubbed logs are kept in `folder`, and read into `logs`."""

    id: str = field(default_factory=lambda: secrets.token_hex(6))
    folder: Path | None = None
    logs: list[JobLog] = field(default_factory=list)
    cpus: tuple[int, ...] = ()  # The only ones that it may use, if any are named.
    may_wait: bool = True  # Whether time in a cluster's queue can be told apart, and is kept out of the cap.
    foreground: Foreground | None = None  # Marks the job's real run, which is never stopped and keeps its own logs.


class Engine(ABC):
    """A job, and the means to run it."""

    name: str
    origin: str | None = None  # Which bundled job this is.
    live = True  # A replay has no fresh runs to give.
    keeps_output = False  # Whether each run leaves an output of its own behind.

    @abstractmethod
    def run(self, config: Config, cap: float | None = None, *, launch: Launch | None = None) -> Run:
        """Runs the job with `config` in place of its own settings, and stops it after `cap` seconds."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Plain data, free of secrets, that differs between different jobs."""

    @abstractmethod
    def default_space(self, baseline: Run) -> Space: ...

    @abstractmethod
    def start_value(self, knob: str, baseline: Run) -> Value:
        """The value that `knob` had in the baseline, or None if that is not known."""

    def cores(self) -> int:
        """Of all the machines that the job can use."""
        return local.cores()

    def energy_origin(self) -> str | None:
        """What measures or models its runs' energy, if anything does."""
        return None

    def versions(self) -> dict[str, str]:
        """Of the software that runs the job, where it is ours to know."""
        return {}

    def offers(self) -> list[Config] | None:
        """The only configurations that can run, or None if any can."""
        return None

    def objection(self, knob: str, baseline: Run) -> str | None:
        """Why `knob` must stay out of the search, if it must."""
        return None

    def refusal(self, config: Config) -> str | None:
        """Why the cluster would keep the job waiting for ever with `config`, if it would."""
        return None

    def fitted(self, space: Space, baseline: Run) -> Space:
        """The user's space, as it applies to where the job runs."""
        return space

    def check_space(self, space: Space) -> None:  # noqa: B027
        """Raises if this job cannot be tuned over `space`."""

    def warnings(self) -> list[str]:
        """What the user must know before the job is rerun."""
        return []

    def may_stop(self, baseline: Run) -> bool:
        """Whether a run can be cut short with no harm."""
        return True

    def clean_up(self, launch: Launch) -> None:  # noqa: B027
        """Removes what a launch left behind when its tuner died."""

    def unfinished_notice(self) -> str | None:
        """What to tell the user when the last run did not finish."""
        return None

    def output_place(self) -> Path | None:
        """The local folder in which each run leaves its output, if there is one."""
        return None

    def command(self, config: Config) -> str | None:
        """The command that runs the job with `config`, with placeholders for secrets."""
        return None

    def settings_file(self, config: Config) -> tuple[str, str] | None:
        """The name and text of the engine's own file for `config`."""
        return None
