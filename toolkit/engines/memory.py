"""Which settings leave a job enough memory, judged by what it has been seen to use."""

import re
from collections.abc import Sequence

from toolkit.engines import presets
from toolkit.engines.presets import MAP_MB, MAP_SLOTS, SORT_MB, SORT_SHARE
from toolkit.engines.run import Run
from toolkit.knob import as_text
from toolkit.logs.configs import modern_name
from toolkit.logs.spark_settings import is_local, size
from toolkit.space import Config
from toolkit.units import GIB, MIB, max_heap_bytes, size_bytes

MARGIN = 1.5
BROADCAST_SHARE = 1 / 16  # Of a heap. A broadcast table grows severalfold when it is unpacked.
_GIVES_MEMORY = re.compile(r".*\.(memory(\.mb|Overhead)?|resource\.mb|offHeap\.size|java\.opts|extraJavaOptions)")
_EXECUTOR, _CORES = "spark.executor.memory", "spark.executor.cores"


def _bytes(text: str) -> float:
    return max_heap_bytes(text) or size_bytes(text, bare=MIB) or 0


class MemoryGuard:
    """`start` is the user's own configuration, and `runs` are those that succeeded, the baseline first."""

    def __init__(self, start: Config, runs: Sequence[Run]) -> None:
        self._baseline, self._start = runs[0], start
        self._own = self._settings({})
        names = {name for run in runs for name in run.peak_bytes}
        self._peaks = {name: max(run.peak_bytes.get(name, 0) for run in runs) for name in names}

    def _settings(self, config: Config) -> dict[str, str]:
        given = (self._start | config).items()
        return (self._baseline.settings or {}) | {modern_name(k): as_text(v) for k, v in given if v is not None}

    def _floor(self, name: str, own: float) -> float:
        """Where the logs show no peak, nothing is taken away."""
        return min(own, MARGIN * self._peaks.get(name, own))

    def _sort_share(self, settings: dict[str, str]) -> float:
        buffer, run = int(settings.get(SORT_MB, 100)), self._baseline
        if "local" in run.traits and run.gb_seconds and run.seconds:  # All tasks share one heap.
            return buffer * int(settings.get(MAP_SLOTS, 1)) / (run.gb_seconds / run.seconds * GIB / MIB)
        return buffer / presets.task_heap_mb(settings, MAP_MB)

    def _executor_share(self, settings: dict[str, str]) -> float:
        return (size(settings, _EXECUTOR) or GIB) / int(settings.get(_CORES, 1))

    def _broadcast_share(self, settings: dict[str, str]) -> float:
        heaps = ["spark.driver.memory", *[_EXECUTOR] * (not is_local(settings))]
        return (size(settings, "spark.sql.autoBroadcastJoinThreshold") or 0) / min(
            size(settings, h) or GIB for h in heaps
        )

    def allows(self, config: Config) -> bool:
        own, new = self._own, self._settings(config)
        for name in filter(_GIVES_MEMORY.fullmatch, map(modern_name, config)):
            if name in new and new[name] != own.get(name):
                before = _bytes(own.get(name, ""))
                if not before or _bytes(new[name]) < self._floor(name, before):
                    return False
        heap = size(own, _EXECUTOR) or GIB
        return (
            self._sort_share(new) <= max(self._sort_share(own), SORT_SHARE)
            and self._broadcast_share(new) <= max(self._broadcast_share(own), BROADCAST_SHARE)
            and self._executor_share(new) >= self._executor_share(own) * self._floor(_EXECUTOR, heap) / heap
        )
