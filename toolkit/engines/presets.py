"""The default spaces, and Gunther's."""

import math
from collections.abc import Mapping

from toolkit.engines.cluster.manager import Limits
from toolkit.engines.run import Run
from toolkit.logs.spark_settings import container_bytes, is_local, setting, size
from toolkit.nodes import local
from toolkit.space import Config, Knob, Space
from toolkit.units import GIB, MIB, max_heap_bytes, with_unit

MAP_SLOTS = "mapreduce.local.map.tasks.maximum"
REDUCE_SLOTS = "mapreduce.local.reduce.tasks.maximum"
MAP_LIMIT, REDUCE_LIMIT = "mapreduce.job.running.map.limit", "mapreduce.job.running.reduce.limit"
MAP_MB, REDUCE_MB = "mapreduce.map.memory.mb", "mapreduce.reduce.memory.mb"
REDUCES = "mapreduce.job.reduces"
SORT_MB = "mapreduce.task.io.sort.mb"
MAP_COMPRESSION = "mapreduce.map.output.compress"
OUTPUT_COMPRESSION = "mapreduce.output.fileoutputformat.compress"
CHILD_OPTIONS = "mapred.child.java.opts"
HEAP_SHARE = 0.8  # Of a container, by default.
SORT_SHARE = 0.5  # Of a heap, at most.


def gunther_space(nodes: int = 1, *, yarn: bool = False) -> Space:
    """Table 2 of the Gunther paper, under today's names, for a cluster of `nodes` machines.

    YARN has no slots. There they become limits on the tasks that run at once, over all machines.
    """
    slots = range(2 * nodes, 12 * nodes + 1, nodes) if yarn else range(2, 13)
    return Space(
        {
            MAP_LIMIT if yarn else MAP_SLOTS: slots,
            REDUCE_LIMIT if yarn else REDUCE_SLOTS: slots,
            REDUCES: range(4 * nodes, 16 * nodes + 1, 4 * nodes),
            SORT_MB: range(100, 501, 50),
            OUTPUT_COMPRESSION: [False, True],
            MAP_COMPRESSION: [False, True],
        }
    )


def rule_of_thumb(cores: int) -> Config:
    """For MapReduce, the Gunther paper's for all the `cores`. For Spark, its guide's: Kryo, and 2 tasks a core."""
    reduces = max(1, cores // 2)
    return {
        MAP_SLOTS: cores,
        MAP_LIMIT: cores,
        REDUCE_SLOTS: reduces,
        REDUCE_LIMIT: reduces,
        REDUCES: reduces,
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.default.parallelism": 2 * cores,
        "spark.sql.shuffle.partitions": 2 * cores,
    }


def _around(value: float, *factors: float) -> list[int]:
    return [max(1, round(value * factor)) for factor in factors]


def _io_knobs() -> list[Knob]:
    codecs = [f"org.apache.hadoop.io.compress.{name}Codec" for name in ("Lz4", "Snappy")]
    return [
        Knob("io.file.buffer.size", [4096, 65536, 262144]),
        Knob(MAP_COMPRESSION, [False, True]),
        Knob(f"{MAP_COMPRESSION}.codec", codecs, when={MAP_COMPRESSION: True}),
        Knob(OUTPUT_COMPRESSION, [False, True]),
    ]


def _fixed_heap_mb(settings: Mapping[str, str], container: str) -> float | None:
    """With no -Xmx, a task's heap follows its container."""
    options = settings.get(container.replace("memory.mb", "java.opts")) or settings.get(CHILD_OPTIONS, "")
    return heap / MIB if (heap := max_heap_bytes(options)) else None


def container_mb(settings: Mapping[str, str], container: str) -> int:
    """Hadoop's -1 stands for what the heap needs, or else 1 GB."""
    given, heap = settings.get(container, ""), _fixed_heap_mb(settings, container)
    return int(given) if given.isdecimal() and int(given) else math.ceil(heap / HEAP_SHARE) if heap else 1024


def task_heap_mb(settings: Mapping[str, str], container: str) -> float:
    return _fixed_heap_mb(settings, container) or HEAP_SHARE * container_mb(settings, container)


def _container_sizes(settings: Mapping[str, str], container: str, limits: Limits) -> list[int]:
    """The baseline's, and others in the sizes that YARN grants. A fixed heap gains nothing by a larger one."""
    own, heap, step = container_mb(settings, container), _fixed_heap_mb(settings, container), limits.step_bytes / MIB
    lowest, highest = (heap / HEAP_SHARE, own) if heap else (512, max(own, limits.memory_bytes / MIB))
    granted = {round(math.ceil(mb / step) * step) for mb in _around(own, 0.5, 0.75, 1.5, 2)}
    return [own, *(mb for mb in granted - {math.ceil(own / step) * step} if lowest <= mb <= highest)]


def yarn_space(baseline: Run, limits: Limits) -> Space:
    settings = baseline.settings or {}
    reduces = _around(baseline.counters.get("TOTAL_LAUNCHED_REDUCES", 1), 0.5, 1, 2, 4)
    knobs = [Knob(REDUCES, reduces), Knob("mapreduce.job.reduce.slowstart.completedmaps", [0.05, 0.5, 0.95])]
    if not settings:  # A task's heap is not known, so the sort buffer stays near Hadoop's default.
        return Space([*knobs, Knob(SORT_MB, [50, 100, 200]), *_io_knobs()])
    sizes = {name: _container_sizes(settings, name, limits) for name in (MAP_MB, REDUCE_MB)}
    knobs += [Knob(name, levels) for name, levels in sizes.items() if len(levels) > 1]
    # The sort buffer takes at most half the heap, or the share that it has now.
    heap, own = _fixed_heap_mb(settings, MAP_MB), sizes[MAP_MB][0]
    share = max(SORT_SHARE, int(settings.get(SORT_MB, 100)) / task_heap_mb(settings, MAP_MB) + 0.001)
    room = heap or f"{HEAP_SHARE} * {MAP_MB if len(sizes[MAP_MB]) > 1 else own}"
    knobs += [Knob(SORT_MB, [50, 100, 200, 400]), *_io_knobs()]
    return Space(knobs, constraints=[f"{SORT_MB} <= {share:.3f} * {room}"])


def local_runner_space(heap_bytes: float) -> Space:
    cores = local.cores()
    slots = _around(cores, 0.5, 1, 1.5)
    knobs = [Knob(MAP_SLOTS, slots), Knob(REDUCE_SLOTS, slots), Knob(REDUCES, _around(cores, 1, 2, 4))]
    # Every running map task keeps its sort buffer in the one heap.
    fits = f"{MAP_SLOTS} * {SORT_MB} <= {int(0.6 * heap_bytes / MIB)}"
    return Space([*knobs, Knob(SORT_MB, [25, 50, 100, 200, 400]), *_io_knobs()], constraints=[fits])


def spark_space(baseline: Run, settings: Mapping[str, str], limits: Limits) -> Space:
    if is_local(settings):
        heaps = [gb for gb in (1, 2, 4, 8, 16) if gb == 1 or gb * GIB <= local.memory_bytes() / 3]
        knobs = [Knob("spark.driver.memory", [f"{gb}g" for gb in heaps[-4:]])]
    else:
        knobs = _executor_knobs(settings, limits)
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


def _executor_knobs(settings: Mapping[str, str], limits: Limits) -> list[Knob]:
    """No executor is larger than the cluster grants. Where that is not known, than the baseline's."""
    master, own = setting(settings, "spark.master"), container_bytes(settings, "executor")
    heap_mb = (size(settings, "spark.executor.memory") or GIB) / MIB
    heaps = [with_unit(mb * MIB, "size") for mb in _around(heap_mb, 0.5, 0.75, 1, 1.5, 2) if mb >= min(heap_mb, 1024)]
    whole = {heap: container_bytes({**settings, "spark.executor.memory": heap}, "executor") for heap in heaps}
    knobs = [Knob("spark.executor.memory", [heap for heap in heaps if whole[heap] <= max(own, limits.memory_bytes)])]
    if cores := int(setting(settings, "spark.executor.cores") or master.startswith("yarn")):
        most = max(cores, min(limits.cores, int(settings.get("spark.cores.max", limits.cores))))
        fewest = int(settings.get("spark.task.cpus", 1))
        knobs.append(Knob("spark.executor.cores", [n for n in _around(cores, 0.5, 0.75, 1, 2) if fewest <= n <= most]))
    if master.startswith(("yarn", "k8s")) and setting(settings, "spark.dynamicAllocation.enabled") != "true":
        count = int(setting(settings, "spark.executor.instances") or 2)
        knobs.append(Knob("spark.executor.instances", _around(count, 0.5, 1, 1.5, 2)))
    return [knob for knob in knobs if len(knob.levels) > 1]
