"""Energy from a job's counters, for a cluster whose workers cannot be reached."""

from collections.abc import Mapping

from toolkit.energy.meter import Energy
from toolkit.energy.model import PowerModel

# The workers' processor is not known. One fixed family keeps figures comparable, whichever client ran the job.
_CORE = PowerModel.published("Cascade Lake", 1)
UNCOUNTED = Energy(source="modelled", by=f"the job's counters and {_CORE.basis}")


def counted_energy(counters: Mapping[str, int], core_seconds: float | None) -> Energy | None:
    """Each reserved core draws idle watts, and the rest of its full watts for the tasks' CPU time."""
    nanoseconds = counters.get("executorCpuTime", 0) + counters.get("executorDeserializeCpuTime", 0)
    if not core_seconds or not (busy := counters.get("CPU_MILLISECONDS", 0) / 1e3 + nanoseconds / 1e9):
        return None
    joules = _CORE.idle_watts * core_seconds + (_CORE.full_watts - _CORE.idle_watts) * busy
    return Energy(source="modelled", by=UNCOUNTED.by, joules=round(joules, 4))
