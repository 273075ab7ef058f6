"""The five knobs of the A+ Tuning paper's Table III, and what they come to in each engine."""

import os
from collections.abc import Collection

from msgspec import Struct

from toolkit.engines.live import LiveEngine
from toolkit.engines.mapreduce import MapReduce
from toolkit.engines.presets import REDUCES
from toolkit.engines.run import Run
from toolkit.engines.spark import Spark
from toolkit.space import Config
from toolkit.units import MIB

_SPLIT = "mapreduce.input.fileinputformat.split"
KNOB_OF = {
    "spark.driver.memory": "memory_gb",
    "spark.sql.shuffle.partitions": "partitions",
    "spark.sql.files.maxPartitionBytes": "block_mb",
    REDUCES: "partitions",
    f"{_SPLIT}.minsize": "block_mb",
    f"{_SPLIT}.maxsize": "block_mb",
}
# Hadoop logs its defaults too. Spark logs only what someone has set.
_LOGGED_DEFAULTS = {REDUCES: "1", f"{_SPLIT}.minsize": "0"}


class Setting(Struct, frozen=True, omit_defaults=True):
    """One job's. None leaves the engine's default."""

    cores: float = 1  # The share of the machine's.
    memory_gb: int | None = None
    partitions: int | None = None  # For each of the job's cores.
    block_mb: int | None = None


OWN = Setting()


class PairSetting(Struct, frozen=True, omit_defaults=True):
    first: Setting = OWN
    second: Setting = OWN
    frequency: float = 1  # The share of the machine's usual limit.


DEFAULT = PairSetting()


def core_count(setting: Setting, cores: int) -> int:
    return max(1, round(setting.cores * cores))


def cpu_sets(setting: PairSetting) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The first job's count from the lowest, and the second's from the highest, so they overlap only if they must."""
    cpus = tuple(sorted(os.sched_getaffinity(0)))
    return cpus[: core_count(setting.first, len(cpus))], cpus[-core_count(setting.second, len(cpus)) :]


def free_properties(engine: LiveEngine, run: Run) -> list[str]:
    """Those that can be set with no harm, and that the job's owner has not chosen."""
    prefix = {Spark: "spark.", MapReduce: "mapreduce."}.get(type(engine))
    if not prefix or run.settings is None:
        return []
    chosen = {name for name in KNOB_OF if run.settings.get(name) not in (None, _LOGGED_DEFAULTS.get(name))}
    taken = chosen | run.ineffective.keys() | engine.parsed.settings().keys()
    own = [name for name in KNOB_OF if name.startswith(prefix)]
    barred = {KNOB_OF[name] for name in own if name in taken or engine.objection(name, run)}
    return [name for name in own if KNOB_OF[name] not in barred]


def as_config(setting: Setting, properties: Collection[str], cores: int) -> Config:
    values: Config = {
        "memory_gb": setting.memory_gb and f"{setting.memory_gb}g",
        "partitions": setting.partitions and setting.partitions * core_count(setting, cores),
        "block_mb": setting.block_mb and setting.block_mb * MIB,
    }
    return {name: value for name in properties if (value := values[KNOB_OF[name]])}
