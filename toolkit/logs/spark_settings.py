"""What Spark's settings are when nobody sets them, and how to read their sizes."""

from collections.abc import Mapping

from toolkit.units import GIB, KIB, MIB, size_bytes

DEFAULTS = {
    "spark.driver.memory": "1g",
    "spark.executor.memory": "1g",
    "spark.io.compression.codec": "lz4",
    "spark.io.compression.zstd.level": "1",
    "spark.kryoserializer.buffer.max": "64m",
    "spark.memory.fraction": "0.6",
    "spark.memory.storageFraction": "0.5",
    "spark.rdd.compress": "false",
    "spark.reducer.maxSizeInFlight": "48m",
    "spark.serializer": "org.apache.spark.serializer.JavaSerializer",
    "spark.shuffle.compress": "true",
    "spark.shuffle.file.buffer": "32k",
    "spark.shuffle.spill.compress": "true",
    "spark.speculation": "false",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "64m",
    "spark.sql.adaptive.coalescePartitions.enabled": "true",
    "spark.sql.autoBroadcastJoinThreshold": "10m",
    "spark.sql.files.maxPartitionBytes": "128m",
    "spark.sql.inMemoryColumnarStorage.compressed": "true",
    "spark.sql.join.preferSortMergeJoin": "true",
    "spark.sql.shuffle.partitions": "200",
}
_MIB_ENDINGS = (".memory", ".memoryOverhead", ".maxSizeInFlight", ".kryoserializer.buffer.max")
_BYTE_ENDINGS = ("Bytes", "BroadcastJoinThreshold", ".offHeap.size", ".maxResultSize")
MIN_OVERHEAD_BYTES = 384 * MIB


def setting(settings: Mapping[str, str], name: str) -> str:
    """The value of `name`, its default, or "" where that depends on the release or the cluster."""
    return settings.get(name) or DEFAULTS.get(name, "")


def bare_unit(name: str) -> int | None:
    """The bytes that a 1 with no unit stands for, if `name` is a size."""
    if name.endswith(_MIB_ENDINGS):
        return MIB
    if name.endswith((".file.buffer", ".kryoserializer.buffer")):
        return KIB
    return 1 if name.endswith(_BYTE_ENDINGS) else None


def size(settings: Mapping[str, str], name: str) -> float | None:
    return size_bytes(setting(settings, name), bare=bare_unit(name) or 1)


def is_local(settings: Mapping[str, str]) -> bool:
    """Whether the driver is the only executor."""
    return setting(settings, "spark.master").partition("[")[0] == "local"


def overhead_bytes(settings: Mapping[str, str], role: str) -> float:
    """Only YARN and Kubernetes reserve any."""
    if not setting(settings, "spark.master").startswith(("yarn", "k8s")):
        return 0
    factor = float(settings.get(f"spark.{role}.memoryOverheadFactor", 0.1))
    given = size(settings, f"spark.{role}.memoryOverhead") or size(settings, f"spark.yarn.{role}.memoryOverhead")
    return given or max(MIN_OVERHEAD_BYTES, factor * (size(settings, f"spark.{role}.memory") or GIB))


def container_bytes(settings: Mapping[str, str], role: str) -> float:
    """What a "driver" or an "executor" reserves: its heap, and under YARN or Kubernetes its other memory too."""
    heap, overhead = size(settings, f"spark.{role}.memory") or GIB, overhead_bytes(settings, role)
    others = ["spark.executor.pyspark.memory"]
    others += ["spark.memory.offHeap.size"] * (settings.get("spark.memory.offHeap.enabled") == "true")
    return heap + overhead + sum(size(settings, name) or 0 for name in others if overhead and role == "executor")
