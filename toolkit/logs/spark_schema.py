"""The parts of Spark's events that we read. The decoder skips the rest, which is most of a log."""

from typing import Any

from msgspec import Struct, field

from toolkit.logs.job_log import MISSING


def _title(name: str) -> str:
    capitals = {"id": "ID", "ids": "IDs", "cpu": "CPU", "jvm": "JVM", "gc": "GC", "rdd": "RDD", "of": "of"}
    return " ".join(capitals.get(word, word.capitalize()) for word in name.split("_"))


class _Part(Struct, rename=_title, gc=False, frozen=True):
    pass


class InputMetrics(_Part, frozen=True):
    bytes_read: int = 0
    records_read: int = MISSING


class OutputMetrics(_Part, frozen=True):
    bytes_written: int = 0
    records_written: int = MISSING


class ShuffleRead(_Part, frozen=True):
    fetch_wait_time: int = 0
    remote_bytes_read: int = 0
    local_bytes_read: int = 0
    total_records_read: int = MISSING


class ShuffleWrite(_Part, frozen=True):
    shuffle_bytes_written: int = 0
    shuffle_write_time: int = 0
    shuffle_records_written: int = MISSING


class TaskMetrics(_Part, frozen=True):
    """Before Spark 2, a task that read or wrote nothing leaves that whole group out."""

    executor_deserialize_time: int = MISSING
    executor_deserialize_cpu_time: int = MISSING
    executor_run_time: int = MISSING
    executor_cpu_time: int = MISSING
    peak_execution_memory: int = MISSING
    result_size: int = MISSING
    jvm_gc_time: int = MISSING
    result_serialization_time: int = MISSING
    memory_bytes_spilled: int = MISSING
    disk_bytes_spilled: int = MISSING
    input_metrics: InputMetrics = InputMetrics()
    output_metrics: OutputMetrics = OutputMetrics()
    shuffle_read_metrics: ShuffleRead = ShuffleRead()
    shuffle_write_metrics: ShuffleWrite = ShuffleWrite()


class MemoryPeaks(Struct, gc=False, frozen=True):
    heap: int = field(name="JVMHeapMemory", default=0)


class TaskInfo(_Part, frozen=True):
    task_id: int
    launch_time: int
    executor_id: str
    index: int = MISSING
    partition_id: int = MISSING
    finish_time: int = MISSING


class Reason(_Part, frozen=True):
    reason: str = ""
    class_name: str | None = None
    description: str | None = None
    loss_reason: str | None = None


class StorageLevel(_Part, frozen=True):
    use_disk: bool = False
    use_memory: bool = False


class Rdd(_Part, frozen=True):
    storage_level: StorageLevel = StorageLevel()


class StageInfo(_Part, frozen=True):
    stage_id: int
    stage_attempt_id: int = 0
    stage_name: str = ""
    number_of_tasks: int = 0
    rdd_info: tuple[Rdd, ...] = ()
    parent_ids: tuple[int, ...] = ()
    submission_time: int | None = None
    completion_time: int | None = None
    failure_reason: str | None = None


class ExecutorInfo(_Part, frozen=True):
    host: str | None = None
    total_cores: int | None = None


class Failure(_Part, frozen=True):
    message: str | None = None


class JobResult(_Part, frozen=True):
    result: str = ""
    exception: Failure = Failure()


class Event(_Part, frozen=True):
    """Every kind of event in one struct, so that one call decodes a whole block of lines."""

    event: str
    stage_id: int = MISSING
    stage_attempt_id: int = 0
    task_end_reason: Reason = Reason()
    task_info: TaskInfo | None = None
    task_metrics: TaskMetrics | None = None
    task_executor_metrics: MemoryPeaks = MemoryPeaks()
    executor_metrics: MemoryPeaks = MemoryPeaks()
    stage_info: StageInfo | None = None
    job_id: int = MISSING
    stage_ids: tuple[int, ...] = ()
    job_result: JobResult = JobResult()
    executor_id: str = ""
    executor_info: ExecutorInfo = ExecutorInfo()
    removed_reason: str | None = None
    timestamp: int | None = None
    spark_version: str | None = None
    spark_properties: dict[str, Any] | None = None
    app_name: str | None = None
    app_id: str | None = None
    app_attempt_id: str | None = None
    exit_code: int | None = field(name="ExitCode", default=None)
    modified_configs: dict[str, str] | None = field(name="modifiedConfigs", default=None)


class AnyEvent(_Part, frozen=True):
    event: str
