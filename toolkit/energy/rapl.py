"""The energy counters of Intel's and AMD's processors, through Linux's powercap files."""

import time
from pathlib import Path

import numpy as np

from toolkit.energy.sampled import PolledMeter, Readings
from toolkit.errors import TunebookError
from toolkit.nodes.usage import Usage

POWERCAP = Path("/sys/class/powercap")
_PERIOD_SECONDS = 0.2


def _number(file: Path) -> int:
    return int(file.read_text())


class RaplMeter(PolledMeter):
    """Every package and its DRAM. The core, psys and mmio zones count the same energy again."""

    by = "RAPL"

    def __init__(self, root: Path | None = None, *, idle_watts: float | None = None) -> None:
        """Raises TunebookError, with the way out, where RAPL cannot be used."""
        super().__init__(idle_watts=idle_watts)
        zones = sorted((root or POWERCAP).glob("intel-rapl:*"))
        self._zones = [zone for zone in zones if (zone / "name").read_text().startswith(("package", "dram"))]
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
            now, counts = time.time(), self._counts()
            # A counter starts again from 0 at the end of its range.
            microjoules = sum((new - old) % most for new, old, most in zip(counts, before, self._ranges, strict=True))
            if microjoules:  # Else the counters have not moved yet, or have stalled, which shows as a gap.
                watts = microjoules / 1e6 / (now - then)
                self._taken += [(then, watts), (now, watts)]
                then, before = now, counts

    def _readings(self, usage: Usage) -> Readings:
        """Each mean holds for its whole period, so the periods that cross the run's ends are cut there."""
        periods = super()._readings(usage).reshape(-1, 2, 2)
        began, ended = usage.began + 1e-6, usage.began + usage.seconds - 1e-6
        crossing = (periods[:, 1, 0] > began) & (periods[:, 0, 0] < ended)
        periods[crossing, :, 0] = np.clip(periods[crossing, :, 0], began, ended)
        return periods.reshape(-1, 2)
