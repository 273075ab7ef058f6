"""What all real meters share: readings in time, joined to a run, with no guess across a gap."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from toolkit.energy.meter import Energy, Meter, Source
from toolkit.errors import TunebookError
from toolkit.nodes.monitor import node_cpu_seconds
from toolkit.nodes.usage import Usage

MAX_GAP_SECONDS, IDLE_SECONDS, IDLE_CPU = 5.0, 0.5, 0.1

type Readings = NDArray[np.float64]  # A row for each: seconds since 1970, and watts.


def step_watts(readings: Readings, usage: Usage, max_gap_seconds: float) -> list[float]:
    """The mean in each of the run's steps. Readings from before and after the run are not its own, and do not count."""
    times, watts = (readings - [usage.began, 0]).T
    inside = (times >= 0) & (times <= usage.seconds)
    if not inside.any():
        raise TunebookError(f"it gave no reading in the run's {usage.seconds:.1f} s")
    times, watts = np.pad(times[inside], 1, constant_values=(0, usage.seconds)), np.pad(watts[inside], 1, "edge")
    if (gap := np.diff(times).max()) > max_gap_seconds:
        raise TunebookError(f"it gave no reading for {gap:.0f} s of the run")
    if not watts.any():
        raise TunebookError("it read 0 W throughout")
    joules = np.cumulative_sum(np.diff(times) * (watts[1:] + watts[:-1]) / 2, include_initial=True)
    edges = np.linspace(0, usage.seconds, len(usage.cpu) + 1)
    return [float(mean) for mean in np.diff(np.interp(edges, times, joules)) / np.diff(edges)]


def within_run(readings: Readings, usage: Usage) -> Readings:
    """Of means that each hold from one row to the next: the periods that cross the run's ends are cut there."""
    periods = readings.reshape(-1, 2, 2)
    began, ended = usage.began + 1e-6, usage.began + usage.seconds - 1e-6
    crossing = (periods[:, 1, 0] > began) & (periods[:, 0, 0] < ended)
    periods[crossing, :, 0] = np.clip(periods[crossing, :, 0], began, ended)
    return periods.reshape(-1, 2)


class SampledMeter(Meter):
    """With no `idle_watts`, they are the last reading before the first run that finds the machine quiet."""

    source: Source = "measured"
    max_gap_seconds = MAX_GAP_SECONDS

    def __init__(self, *, idle_watts: float | None = None) -> None:
        self.idle_watts, self._quiet = idle_watts, False

    @abstractmethod
    def _readings(self, usage: Usage) -> Readings:
        """Raises TunebookError if the meter has failed."""

    def _find_quiet(self) -> None:
        before = node_cpu_seconds()
        time.sleep(IDLE_SECONDS)
        self._quiet = node_cpu_seconds() - before < IDLE_CPU * IDLE_SECONDS

    @contextmanager
    def running(self) -> Iterator[Callable[[Usage], Energy]]:
        if self.idle_watts is None:
            self._find_quiet()
        yield self.read

    def read(self, usage: Usage) -> Energy:
        try:
            readings = self._readings(usage)
            watts = step_watts(readings, usage, self.max_gap_seconds)
        except (TunebookError, OSError) as error:
            return Energy(
                source=self.source, by=self.by, problem=f"No energy from {self.by}: {str(error).rstrip('.')}."
            )
        earlier = readings[readings[:, 0] < usage.began]
        if self.idle_watts is None and self._quiet and len(earlier):
            self.idle_watts = round(float(earlier[-1, 1]), 2)
        return self.energy(watts, usage.seconds, self.idle_watts)


class PolledMeter(SampledMeter):
    """Read by a thread of its own while the job runs."""

    _failure: str | None

    @abstractmethod
    def _poll(self) -> None:
        """Adds to `_taken` until `_stop` is set."""

    def _interrupt(self) -> None:
        """Makes `_poll` see that `_stop` is set."""

    def _guarded_poll(self) -> None:
        try:
            self._poll()
        except (TunebookError, OSError, ValueError) as error:
            self._failure = str(error)

    def _finish(self) -> None:
        self._stop.set()
        self._interrupt()
        self._thread.join(MAX_GAP_SECONDS)

    @contextmanager
    def running(self) -> Iterator[Callable[[Usage], Energy]]:
        self._taken: list[tuple[float, float]] = []
        self._failure = None
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._guarded_poll, daemon=True)
        self._thread.start()
        try:
            with super().running() as read:
                yield read
        finally:
            self._finish()

    def _readings(self, usage: Usage) -> Readings:
        self._finish()
        if self._failure:
            raise TunebookError(self._failure)
        return np.array(self._taken).reshape(-1, 2)
