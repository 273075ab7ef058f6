"""What one run alone says of a job, and which settings it may be given."""

from functools import cache
from itertools import product
from typing import Self

import numpy as np
from msgspec import Struct

from toolkit.arrays import Floats
from toolkit.classify.clusters import Clusters, feature_levels
from toolkit.classify.profile import known_profiles, profile
from toolkit.colocate.setting import KNOB_OF, Setting
from toolkit.engines.run import Run
from toolkit.units import GIB, MIB

CORE_SHARES, MEMORY_GB, PARTITIONS, BLOCKS_MB = (1, 0.75, 0.5, 0.25), 4, 2, (8, 256)
MEMORY_SHARE = 0.4  # Of the machine's, for each job of a pair.
PARTITION_MB = 64
SPARK_BLOCK_MB, LOCAL_BLOCK_MB = 128, 32


class Cost(Struct, frozen=True):
    """The whole machine's energy, idle power included, from the first start to the last end."""

    seconds: float
    joules: float

    @property
    def edp(self) -> float:
        return self.joules * self.seconds

    def __add__(self, later: Cost) -> Cost:
        return Cost(self.seconds + later.seconds, self.joules + later.joules)


NOTHING = Cost(0, 0)


class Solo(Struct, frozen=True, kw_only=True):
    """The models' inputs. The figures from `busy` to `gc` are between 0 and 1."""

    seconds: float
    joules: float
    idle_watts: float
    cores: int
    busy: float  # The mean share of the cores.
    burst: float  # The same mean, weighted by itself: how wide the job is while it computes.
    memory: float = 0  # On the classes' scale: cache misses, or else the footprint.
    disk: float = 0
    gc: float = 0  # The share of its CPU time.
    input_mb: float = 0
    block_mb: float = SPARK_BLOCK_MB  # The engine's default.
    kind: str = ""  # Its class.

    @property
    def cost(self) -> Cost:
        return Cost(self.seconds, self.joules)


@cache
def _classes() -> Clusters:
    return Clusters(known_profiles())


class Known(Struct, frozen=True, kw_only=True):
    """A job's profile."""

    solo: Solo
    origin: str  # Of its energy.
    peak_bytes: int
    machine_bytes: int
    shuffle_mb: float = 0
    properties: tuple[str, ...] = ()  # The engine's, that may be set.

    @classmethod
    def of(cls, run: Run, properties: list[str], machine_bytes: int) -> Self | None:
        """None for a run that failed, ran on a cluster, or has no energy."""
        usage, energy, counters = run.usage, run.energy, run.counters
        if run.status != "succeeded" or not usage or not energy or not energy.joules or "local" not in run.traits:
            return None
        cpu, features = np.clip(usage.cpu, 1e-3, 1), profile(usage)
        levels = feature_levels(features.to_frame().T).iloc[0].fillna(0)
        read = max([counters.get("BYTES_READ", 0), *(stage.input_bytes or 0 for stage in run.stages)])
        gc_seconds = counters.get("jvmGcTime", counters.get("GC_TIME_MILLIS", 0)) / 1000
        solo = Solo(
            seconds=usage.seconds,
            joules=energy.joules,
            idle_watts=min(energy.idle_watts or 0, energy.joules / usage.seconds),
            cores=usage.cores,
            busy=float(cpu.mean()),
            burst=float(np.average(cpu, weights=cpu)),
            memory=float(levels["LLC MPKI"] or levels["memory footprint"]),
            disk=float(levels["disk I/O"]),
            gc=min(1, gc_seconds / max(usage.cpu_seconds, 1e-3)),
            input_mb=read / MIB,
            block_mb=LOCAL_BLOCK_MB if "BYTES_READ" in counters else SPARK_BLOCK_MB,
            kind=_classes().classify(features),
        )
        shuffled = counters.get("shuffleWriteBytes", counters.get("MAP_OUTPUT_BYTES", 0)) / MIB
        return cls(
            solo=solo,
            origin=energy.origin,
            peak_bytes=usage.peak_memory_bytes or 0,
            machine_bytes=machine_bytes,
            shuffle_mb=shuffled,
            properties=tuple(properties),
        )

    def fits(self, memory_gb: int = 0) -> bool:
        """Whether it leaves room for a partner, with that much more heap."""
        return self.peak_bytes + memory_gb * GIB <= MEMORY_SHARE * self.machine_bytes

    def settings(self) -> list[Setting]:
        """Its own first. The heap only grows, and a large shuffle keeps its partitions, so no setting starves it."""
        solo, free = self.solo, {KNOB_OF[name] for name in self.properties}
        memory = [MEMORY_GB] if "memory_gb" in free and self.fits(MEMORY_GB) else []
        partitions = [PARTITIONS] if "partitions" in free and self.shuffle_mb <= PARTITIONS * PARTITION_MB else []
        blocks = [size for size in BLOCKS_MB if "block_mb" in free and more_splits(solo, size)]
        levels = product(core_shares(solo.cores), [None, *memory], [None, *partitions], [None, *blocks])
        return [Setting(*values) for values in levels]


def more_splits(job: Solo, block_mb: Floats | float) -> Floats:
    """The input splits that a block size adds. Each core gets at least one."""
    splits, own = (np.maximum(job.cores, np.ceil(job.input_mb / size)) for size in (block_mb, job.block_mb))
    return np.asarray(splits - own)


def core_shares(cores: int) -> list[float]:
    return list(dict.fromkeys(max(1, int(share * cores)) / cores for share in CORE_SHARES))
