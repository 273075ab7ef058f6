"""The default spaces, and Gunther's."""

from collections.abc import Mapping

from toolkit.engines.run import Run
from toolkit.logs.spark_settings import is_local, setting, size
from toolkit.nodes import local
from toolkit.space import Config, Knob, Space
from toolkit.units import GIB, MIB, with_unit

MAP_SLOTS = "mapreduce.local.map.tasks.maximum"
REDUCE_SLOTS = "mapreduce.local.reduce.tasks.maximum"
REDUCES = "mapreduce.job.reduces"
SORT_MB = "mapreduce.task.io.sort.mb"
MAP_COMPRESSION = "mapreduce.map.output.compress"
OUTPUT_COMPRESSION = "mapreduce.output.fileoutputformat.compress"


def gunther_space(nodes: int = 1) -> Space:
    """Table 2 of the Gunther paper, under today's names, for a cluster of `nodes` machines."""
    return Space(
        {
            MAP_SLOTS: range(2, 13),
            REDUCE_SLOTS: range(2, 13),
            REDUCES: range(4 * nodes, 16 * nodes + 1, 4 * nodes),
            SORT_MB: range(100, 501, 50),
            OUTPUT_COMPRESSION: [False, True],
            MAP_COMPRESSION: [False, True],
        }
    )


def rule_of_thumb(cores: int) -> Config:
    """For MapReduce, the Gunther paper's on one machine. For Spark, its tuning guide's: Kryo, and 2 tasks a core."""
    reduces = max(1, cores // 2)
    return {
        MAP_SLOTS: cores,
        REDUCE_SLOTS: reduces,
        REDUCES: reduces,
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.default.parallelism": 2 * cores,
        "spark.sql.shuffle.partitions": 2 * cores,
    }


def _around(value: float, *factors: float) -> list[int]:
    return [max(1, round(value * factor)) for factor in factors]


def mapreduce_space(baseline: Run, heap_bytes: float) -> Space:
    codecs = [f"org.apache.hadoop.io.compress.{name}Codec" for name in ("Lz4", "Snappy")]
    shared = [
        Knob("io.file.buffer.size", [4096, 65536, 262144]),
        Knob(MAP_COMPRESSION, [False, True]),
        Knob(f"{MAP_COMPRESSION}.codec", codecs, when={MAP_COMPRESSION: True}),
        Knob(OUTPUT_COMPRESSION, [False, True]),
    ]
    if "local" not in baseline.traits:
        # A task's heap is not known here, so the sort buffer stays near Hadoop's default.
        reduces = _around(baseline.counters.get("TOTAL_LAUNCHED_REDUCES", 1), 0.5, 1, 2, 4)
        slow_start = Knob("mapreduce.job.reduce.slowstart.completedmaps", [0.05, 0.5, 0.95])
        return Space([Knob(REDUCES, reduces), slow_start, Knob(SORT_MB, [50, 100, 200]), *shared])
    cores = local.cores()
    slots = _around(cores, 0.5, 1, 1.5)
    knobs = [Knob(MAP_SLOTS, slots), Knob(REDUCE_SLOTS, slots), Knob(REDUCES, _around(cores, 1, 2, 4))]
    # Every running map task keeps its sort buffer in the one heap.
    fits = f"{MAP_SLOTS} * {SORT_MB} <= {int(0.6 * heap_bytes / MIB)}"
    return Space([*knobs, Knob(SORT_MB, [25, 50, 100, 200, 400]), *shared], constraints=[fits])


def spark_space(baseline: Run, settings: Mapping[str, str]) -> Space:
    master = setting(settings, "spark.master")
    if is_local(settings):
        heaps = [gb for gb in (1, 2, 4, 8, 16) if gb == 1 or gb * GIB <= local.memory_bytes() / 3]
        knobs = [Knob("spark.driver.memory", [f"{gb}g" for gb in heaps[-4:]])]
    else:
        knobs = _executor_knobs(settings, master)
    measured = baseline.core_seconds and baseline.seconds and baseline.core_seconds / baseline.seconds
    partitions = _around(round(measured or 50), 1, 2, 4, 16)
    if "sql" in baseline.traits or baseline.settings is None:
        knobs += [
            Knob("spark.sql.shuffle.partitions", partitions),
            Knob("spark.sql.autoBroadcastJoinThreshold", ["10m", "64m", "256m"]),
            Knob("spark.sql.files.maxPartitionBytes", ["32m", "128m", "512m"]),
        ]
    else:
        knobs += [Knob("spark.default.parallelism", partitions), Knob("spark.rdd.compress", [False, True])]
    return Space(
        [
            *knobs,
            Knob("spark.memory.fraction", [0.4, 0.6, 0.8]),
            Knob("spark.shuffle.compress", [True, False]),
            Knob("spark.io.compression.codec", ["lz4", "zstd", "snappy"]),
        ]
    )


def _executor_knobs(settings: Mapping[str, str], master: str) -> list[Knob]:
    """No executor is larger than the baseline's: that is the one size that the cluster is known to grant."""
    heap_mb = (size(settings, "spark.executor.memory") or GIB) / MIB
    heaps = [with_unit(mb * MIB, "size") for mb in _around(heap_mb, 0.5, 0.75, 1) if mb >= min(heap_mb, 1024)]
    knobs = [Knob("spark.executor.memory", heaps)]
    if cores := setting(settings, "spark.executor.cores"):
        knobs.append(Knob("spark.executor.cores", _around(int(cores), 0.5, 0.75, 1)))
    if master.startswith(("yarn", "k8s")) and setting(settings, "spark.dynamicAllocation.enabled") != "true":
        count = int(setting(settings, "spark.executor.instances") or 2)
        knobs.append(Knob("spark.executor.instances", _around(count, 0.5, 1, 1.5, 2)))
    return [knob for knob in knobs if len(knob.levels) > 1]
