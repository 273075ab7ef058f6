"""Spark settings that will launch: each in its key's unit, and no container larger than one known to be granted."""

import math
from collections.abc import Mapping

import pandas as pd

from toolkit.logs.job_log import JobLog
from toolkit.logs.spark_settings import container_bytes, is_local, overhead_bytes, setting, size
from toolkit.units import GIB, MIB, with_unit

type Settings = dict[str, str]

PARTITIONS, SPLIT = "spark.sql.shuffle.partitions", "spark.sql.files.maxPartitionBytes"
_MIN_HEAP_BYTES = 512 * MIB  # Spark refuses less than 450 MB.


def megabytes(count: float) -> str:
    return with_unit(math.ceil(count / MIB) * MIB, "size")


def effective(job: JobLog) -> Settings:
    return job.settings | (job.sql_settings or {})


def heap_key(settings: Mapping[str, str]) -> str:
    return "spark.driver.memory" if is_local(settings) else "spark.executor.memory"


def heap_bytes(settings: Mapping[str, str]) -> float:
    return size(settings, heap_key(settings)) or GIB


def more_heap(job: JobLog) -> Settings:
    """More heap for each task: a larger heap where that surely launches, else fewer tasks to share it."""
    settings = job.settings
    doubled = {heap_key(settings): megabytes(2 * heap_bytes(settings))}
    if is_local(settings):
        return doubled
    # 8 GB is YARN's default for the largest container. No other manager has one that we can know.
    if (
        setting(settings, "spark.master").startswith("yarn")
        and container_bytes(settings | doubled, "executor") <= 8 * GIB
    ):
        return doubled
    cores = job.executors.cores.max()
    cpus = int(settings.get("spark.task.cpus", 1))
    return {"spark.executor.cores": str(cores // 2)} if pd.notna(cores) and cores // 2 >= cpus else {}


def more_overhead(settings: Mapping[str, str]) -> Settings:
    """Moves memory from the heap to the overhead. The container stays as large as it was."""
    heap, overhead = heap_bytes(settings) // MIB, overhead_bytes(settings, "executor") // MIB
    moved = min(max(overhead, heap // 8), heap // 3, heap - _MIN_HEAP_BYTES // MIB)
    if moved <= 0 or not overhead:
        return {}
    return {
        "spark.executor.memory": f"{heap - moved:.0f}m",
        "spark.executor.memoryOverhead": f"{overhead + moved:.0f}m",
    }


def is_adaptive(job: JobLog) -> bool:
    """Adaptive execution is on by default from Spark 3.2."""
    release = tuple(int(part) for part in (job.version or "").split(".")[:2] if part.isdecimal())
    return effective(job).get("spark.sql.adaptive.enabled", str(release >= (3, 2))).lower() == "true"


def task_count(job: JobLog, stage: pd.Series, wanted: int) -> Settings:
    """What gives a stage about `wanted` tasks. Empty where the code or the files decide."""
    settings, sql, now = effective(job), job.sql_settings is not None, stage["tasks"]
    if pd.isna(now):
        return {}
    if stage.shuffleReadBytes or stage.cached or not stage.inputBytes:
        if sql and str(now) == setting(settings, PARTITIONS):
            offered = {PARTITIONS: str(wanted)}
        elif str(now) == settings.get("spark.default.parallelism"):
            return {"spark.default.parallelism": str(wanted)}
        elif (
            sql
            and is_adaptive(job)
            and wanted > now
            and stage.shuffleReadBytes
            and 1 < now < int(setting(settings, PARTITIONS))
        ):
            offered = {PARTITIONS: str(wanted)} if wanted > int(setting(settings, PARTITIONS)) else {}
        else:
            return {}
        if wanted > now and is_adaptive(job):  # Else it would merge the partitions again.
            each = max(MIB, stage.shuffleReadBytes / wanted)
            if each < (size(settings, "spark.sql.adaptive.advisoryPartitionSizeInBytes") or 0):
                offered["spark.sql.adaptive.advisoryPartitionSizeInBytes"] = megabytes(each)
        return offered
    # Splits near their limit show that the limit made them, not the files' own sizes.
    if sql and 0.25 < stage.inputBytes / now / (size(settings, SPLIT) or 128 * MIB) < 1.5:
        return {SPLIT: megabytes(max(MIB, stage.inputBytes / wanted))}
    return {}
