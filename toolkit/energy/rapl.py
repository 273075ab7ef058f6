"""The energy counters of Intel's and AMD's processors, through Linux's powercap files."""

import time
from collections.abc import Sequence
from pathlib import Path

from toolkit.energy.sampled import PolledMeter, Readings, within_run
from toolkit.errors import TunebookError
from toolkit.nodes.usage import Usage

POWERCAP = Path("/sys/class/powercap")
ZONES = "intel-rapl:*"
_PERIOD_SECONDS = 0.2


def counts(zone_name: str) -> bool:
    """Every package and its DRAM do. The core, psys and mmio zones count the same energy again."""
    return zone_name.startswith(("package", "dram"))


def joules(before: Sequence[float], after: Sequence[float], ranges: Sequence[int]) -> float:
    """A counter starts again from 0 at the end of its range."""
    return sum((new - old) % most for old, new, most in zip(before, after, ranges, strict=True)) / 1e6


def _number(file: Path) -> int:
    return int(file.read_text())


class RaplMeter(PolledMeter):
    by = "RAPL"

    def __init__(self, root: Path | None = None, *, idle_watts: float | None = None) -> None:
        """Raises TunebookError, with the way out, where RAPL cannot be used."""
        super().__init__(idle_watts=idle_watts)
        zones = sorted((root or POWERCAP).glob(ZONES))
        self._zones = [zone for zone in zones if counts((zone / "name").read_text())]
        if not self._zones:
            raise TunebookError("This machine has no RAPL. It takes an Intel or AMD processor, and no virtual machine.")
        try:
            self._ranges, first = [_number(zone / "max_energy_range_uj") for zone in self._zones], self._counts()
        except OSError as error:
            raise TunebookError(f"RAPL cannot be read ({error}). Ask root to make energy_uj readable to you.") from None
        for _ in range(50):
            time.sleep(0.002)
            if self._counts() != first:
                return
        raise TunebookError("RAPL's counters stand still, as they do in some virtual machines.")

    def _counts(self) -> list[int]:
        return [_number(zone / "energy_uj") for zone in self._zones]

    def _poll(self) -> None:
        then, before, stopped = time.time(), self._counts(), False
        while not stopped:
            stopped = self._stop.wait(_PERIOD_SECONDS)
            now, after = time.time(), self._counts()
            # Counters that have not moved yet are waited for. If they have stalled, that shows as a gap.
            if watts := joules(before, after, self._ranges) / (now - then):
                self._taken += [(then, watts), (now, watts)]
                then, before = now, after

    def _readings(self, usage: Usage) -> Readings:
        return within_run(super()._readings(usage), usage)
