"""A run's energy, and the interface of all that can tell it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

from toolkit.nodes.node import Node
from toolkit.nodes.usage import NodeUsage, Usage

type Source = Literal["measured", "modelled"]


class Energy(Struct, kw_only=True, omit_defaults=True):
    """With no `joules`, `problem` says why."""

    source: Source
    by: str  # The meter or the model.
    joules: float | None = None
    idle_watts: float | None = None
    watts: list[float] = []  # The mean in each of the steps of `Usage.cpu`.
    workers: NodeUsage | None = None  # Summed, if the energy is a cluster's and its workers were sampled.
    problem: str | None = None

    @property
    def origin(self) -> str:
        """Figures can be compared only where this is the same."""
        return f"{self.source} {'by' if self.source == 'measured' else 'from'} {self.by}"

    def active_joules(self, seconds: float) -> float | None:
        """The total, less what the idle machine would have drawn in that time."""
        if self.joules is None or self.idle_watts is None:
            return None
        return max(0, self.joules - self.idle_watts * seconds)

    def delay_product(self, seconds: float, power: int = 1) -> float | None:
        """The total energy times the time to that power: 1 is EDP, and 2 is ED2P."""
        return None if self.joules is None else self.joules * seconds**power


class Meter(ABC):
    source: Source
    by: str
    nodes: Sequence[Node] = ()  # The machines that it covers, if not this one.

    @property
    def origin(self) -> str:
        return Energy(source=self.source, by=self.by).origin

    @abstractmethod
    def read(self, usage: Usage) -> Energy:
        """Of a run that has just ended, inside `running`."""

    @contextmanager
    def running(self) -> Iterator[Callable[[Usage], Energy]]:
        """Surrounds one run, and gives `read`."""
        yield self.read

    def energy(self, watts: list[float], seconds: float, idle_watts: float | None) -> Energy:
        joules, steps = sum(watts) / len(watts) * seconds, [round(step, 2) for step in watts]
        return Energy(source=self.source, by=self.by, joules=round(joules, 4), idle_watts=idle_watts, watts=steps)
