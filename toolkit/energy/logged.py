"""A meter that another program logs to a file."""

import time
from pathlib import Path

import numpy as np

from toolkit.energy.command import CommandMeter
from toolkit.energy.sampled import MAX_GAP_SECONDS, Readings, SampledMeter
from toolkit.logs.power import is_wattsup, read_power
from toolkit.nodes.usage import Usage

_GAP_PERIODS, _RETRY_SECONDS = 3, 0.5


class CsvMeter(SampledMeter):
    """Joined to a run by the log's own times, so the logger's clock must agree with this machine's."""

    def __init__(self, path: Path, *, idle_watts: float | None = None) -> None:
        super().__init__(idle_watts=idle_watts)
        self._path, self.by = path.absolute(), f"the log {path.name}"
        read_power(path)

    def _readings(self, usage: Usage) -> Readings:
        """Waits a little for a logger that is behind."""
        ended = usage.began + usage.seconds
        while True:
            log = read_power(self._path)
            period = float(np.median(np.diff(log.index))) if len(log) > 1 else 0
            self.max_gap_seconds = max(MAX_GAP_SECONDS, _GAP_PERIODS * period)
            if log.index[-1] >= ended - period or time.time() > ended + MAX_GAP_SECONDS:
                return np.column_stack([log.index, log])
            time.sleep(_RETRY_SECONDS)


def log_meter(path: str | Path, *, idle_watts: float | None = None) -> SampledMeter:
    """Watts Up's frames have no times, so each is timed as it arrives."""
    if not is_wattsup(path := Path(path)):
        return CsvMeter(path, idle_watts=idle_watts)
    meter = CommandMeter(["tail", "-n", "0", "-F", str(path.absolute())], idle_watts=idle_watts)
    meter.by = f"the log {path.name}"
    return meter
