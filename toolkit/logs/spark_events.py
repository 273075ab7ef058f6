"""Turns the lines of a Spark event log into a `JobLog`."""

import struct
from collections.abc import Iterable
from typing import Any

import msgspec
import pandas as pd

from toolkit.errors import InputError
from toolkit.logs.job_log import MISSING, JobLog, executor_table, whole_numbers
from toolkit.logs.spark_schema import AnyEvent, Event, Reason, StageInfo, TaskInfo, TaskMetrics

# The History Server's names. Times are in ms, except those of the CPU and shuffleWriteTime, in ns.
METRICS = (
    *("executorDeserializeTime", "executorDeserializeCpuTime", "executorRunTime", "executorCpuTime", "resultSize"),
    *("jvmGcTime", "resultSerializationTime", "memoryBytesSpilled", "diskBytesSpilled", "peakExecutionMemory"),
    *("inputBytes", "inputRecords", "outputBytes", "outputRecords", "shuffleFetchWaitTime", "shuffleRemoteBytesRead"),
    *("shuffleLocalBytesRead", "shuffleReadBytes", "shuffleReadRecords", "shuffleWriteBytes", "shuffleWriteTime"),
    "shuffleWriteRecords",
)
_COLUMNS = ("task", "stage", "stage_attempt", "partition", "launched_ms", "finished_ms", *METRICS)
_ROW = struct.Struct(f"={len(_COLUMNS)}q")
_NO_METRICS = (MISSING,) * len(METRICS)
_OUTCOMES = {"Success": "succeeded", "TaskKilled": "killed", "TaskCommitDenied": "killed"}
_EVENTS = msgspec.json.Decoder(Event)


def _metrics(m: TaskMetrics) -> tuple[int, ...]:
    read, write, source, sink = m.shuffle_read_metrics, m.shuffle_write_metrics, m.input_metrics, m.output_metrics
    return (
        m.executor_deserialize_time, m.executor_deserialize_cpu_time, m.executor_run_time, m.executor_cpu_time,
        m.result_size, m.jvm_gc_time, m.result_serialization_time, m.memory_bytes_spilled, m.disk_bytes_spilled,
        m.peak_execution_memory, source.bytes_read, source.records_read, sink.bytes_written, sink.records_written,
        read.fetch_wait_time, read.remote_bytes_read, read.local_bytes_read,
        read.remote_bytes_read + read.local_bytes_read, read.total_records_read,
        write.shuffle_bytes_written, write.shuffle_write_time, write.shuffle_records_written,
    )  # fmt: skip


def _error(reason: Reason) -> str:
    details = (reason.class_name, reason.description, reason.loss_reason)
    return (": ".join(filter(None, details)) or reason.reason)[:300]


class _Application:
    """Gathers events as they come. Tasks go into one packed array: a large log has millions."""

    def __init__(self, path: str) -> None:
        self.log = JobLog(engine="spark", path=path)
        self.numbers = bytearray()
        self.outcomes: list[str] = []
        self.task_executors: list[str] = []
        self.errors: dict[int, str] = {}
        self.stages: dict[tuple[int, int], StageInfo] = {}
        self.job_of_stage: dict[int, int] = {}
        self.executors: dict[str, dict[str, Any]] = {}
        self.running: set[int] = set()
        self.unstarted = 0
        self.last_failure: str | None = None
        self.end: Event | None = None

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if not event.task_info:
                self._add_other(event)
            elif event.event == "SparkListenerTaskStart":
                self.running.add(event.task_info.task_id)
            elif event.event == "SparkListenerTaskEnd":
                self._add_task(event, event.task_info)

    def _add_task(self, event: Event, info: TaskInfo) -> None:
        reason = event.task_end_reason
        if info.task_id in self.running:
            self.running.remove(info.task_id)
        elif reason.reason != "Resubmitted":
            self.unstarted += 1
        if reason.reason not in _OUTCOMES:
            self.errors[len(self.outcomes)] = _error(reason)
        self.outcomes.append(_OUTCOMES.get(reason.reason, "failed"))
        executor = self._executor(info.executor_id, event.task_executor_metrics.heap)
        self.task_executors.append(executor["executor"])
        # Before Spark 3.3 a retried stage numbers its tasks afresh, and the log has no partition.
        partition = info.index if info.partition_id == MISSING else info.partition_id
        # A resubmitted task repeats the metrics of its earlier success.
        metrics = None if reason.reason == "Resubmitted" else event.task_metrics
        place = info.task_id, event.stage_id, event.stage_attempt_id, partition, info.launch_time, info.finish_time
        self.numbers += _ROW.pack(*place, *(_metrics(metrics) if metrics else _NO_METRICS))

    def _executor(self, name: str, heap: int = 0) -> dict[str, Any]:
        executor = self.executors.get(name) or self.executors.setdefault(name, {"executor": name})
        if heap and heap > executor.get("peak_heap_bytes", 0):
            executor["peak_heap_bytes"] = heap
        return executor

    def _add_other(self, event: Event) -> None:
        log = self.log
        match event.event.rpartition("SparkListener")[2]:
            case "StageSubmitted" | "StageCompleted" if stage := event.stage_info:
                self.stages[stage.stage_id, stage.stage_attempt_id] = stage
            case "JobStart":
                for stage_id in event.stage_ids:
                    self.job_of_stage.setdefault(stage_id, event.job_id)
            case "JobEnd":
                message = event.job_result.exception.message or event.job_result.result
                if event.job_result.result == "JobSucceeded":
                    self.last_failure = None
                elif "cancelled" not in message or "shut down" in message:  # Adaptive plans cancel jobs as they go.
                    self.last_failure = message
            case "ExecutorAdded":
                info = event.executor_info
                self._executor(event.executor_id).update(
                    host=info.host, cores=info.total_cores, added_ms=event.timestamp
                )
            case "ExecutorRemoved":
                self._executor(event.executor_id).update(removed_ms=event.timestamp, reason=event.removed_reason)
            case "StageExecutorMetrics" if event.executor_id in self.executors:
                self._executor(event.executor_id, event.executor_metrics.heap)
            case "SQLExecutionStart":
                log.sql_settings = (log.sql_settings or {}) | (event.modified_configs or {})
            case "EnvironmentUpdate":
                log.settings |= {name: str(value) for name, value in (event.spark_properties or {}).items()}
            case "LogStart" | "DBCEventLoggingListenerMetadata":
                log.version = event.spark_version or log.version
            case "ApplicationStart":
                log.id, log.attempt, log.name = event.app_id, event.app_attempt_id, event.app_name
                log.started_ms = event.timestamp
            case "ApplicationEnd":
                self.end = event

    def finish(self) -> JobLog:
        log = self.log
        log.tasks = whole_numbers(self.numbers, _COLUMNS)
        log.tasks.insert(4, "executor", pd.Series(self.task_executors, dtype="category"))
        log.tasks.insert(5, "outcome", pd.Series(self.outcomes, dtype="category"))
        log.tasks["error"] = pd.Series(self.errors, dtype="str").astype("category")
        log.counters = {name: int(log.tasks[name].sum()) for name in METRICS if log.tasks[name].count()}
        names = {"succeeded": "numCompleteTasks", "failed": "numFailedTasks", "killed": "numKilledTasks"}
        log.counters |= {name: self.outcomes.count(outcome) for outcome, name in names.items()}
        log.stages = self._stage_table()
        log.executors = executor_table(self.executors.values())
        self._conclude()
        return log

    def _stage_table(self) -> pd.DataFrame:
        columns = [
            "stage",
            "stage_attempt",
            "job",
            "name",
            "tasks",
            "parents",
            "submitted_ms",
            "completed_ms",
            "error",
            "cached",
        ]
        rows = [
            (*key, self.job_of_stage.get(key[0]), s.stage_name, s.number_of_tasks, s.parent_ids,
             s.submission_time, s.completion_time, s.failure_reason,
             any(rdd.storage_level.use_memory or rdd.storage_level.use_disk for rdd in s.rdd_info))
            for key, s in self.stages.items()
        ]  # fmt: skip
        whole = dict.fromkeys(["stage", "stage_attempt", "job", "tasks", "submitted_ms", "completed_ms"], "Int64")
        sums = self.log.tasks.groupby(["stage", "stage_attempt"])[list(METRICS)].sum(min_count=1)
        return pd.DataFrame(rows, columns=columns).astype(whole).join(sums, on=["stage", "stage_attempt"])

    def _conclude(self) -> None:
        log, end = self.log, self.end
        log.error = self.last_failure and self.last_failure.partition("\n")[0]
        if not end:
            log.status = "incomplete"
            log.notes.append("The log has no application end: it is cut, or the application was still running.")
        elif log.error and "shut down" in log.error:
            log.status = "killed"
        else:
            log.status = "failed" if end.exit_code or log.error else "succeeded"
        if end and end.timestamp is not None and log.started_ms is not None:
            log.seconds = (end.timestamp - log.started_ms) / 1000
        if log.started_ms is None:
            log.notes.append("The log has no application start: its beginning is missing.")
        done = log.stages[log.stages.completed_ms.notna() & log.stages.error.isna() & (log.stages.stage_attempt == 0)]
        seen = log.tasks.stage[log.tasks.outcome == "succeeded"].value_counts().rename("seen")
        absent = (done.tasks - done.join(seen, on="stage").seen.fillna(0)).clip(lower=0).sum()
        if absent or self.unstarted:
            log.notes.append(
                f"Events were dropped: {absent:.0f} tasks of finished stages have no end, and {self.unstarted}"
                " no start. Totals cover what the log holds."
            )


def _is_foreign(line: bytes) -> bool:
    """A vendor's own event may give one of Spark's field names another meaning."""
    try:
        return not msgspec.json.decode(line, type=AnyEvent).event.startswith("SparkListener")
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return False


def _line_by_line(block: bytes, path: str, lines_before: int) -> tuple[list[Event], InputError | None]:
    """The events of a block that did not decode whole, and the error to raise if its cut last line is not the end."""
    events: list[Event] = []
    lines = block.rstrip(b"\r\n\0 ").split(b"\n")
    for number, line in enumerate(lines, 1):
        try:
            events += _EVENTS.decode_lines(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            if _is_foreign(line):
                continue
            damage = InputError(f"{path}: line {lines_before + number} is damaged: {error}.")
            if number < len(lines) or (block.endswith(b"\n") and "truncated" not in str(error)):
                raise damage from None
            return events, damage
    return events, None


def read_events(blocks: Iterable[bytes], path: str) -> JobLog:
    """Reads one application attempt. Each block holds whole lines; only the last may end within one."""
    application, lines_before, cut = _Application(path), 0, None
    for block in blocks:
        if cut and block.strip():
            raise cut
        try:
            events = _EVENTS.decode_lines(block)
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            events, cut = _line_by_line(block, path, lines_before)
        try:
            application.add(events)
        except struct.error:
            raise InputError(f"{path}: damaged: a number after line {lines_before} is too large.") from None
        lines_before += len(events)
    if not lines_before:
        raise InputError(f"{path}: it is cut before the end of its first event.")
    if cut:
        application.log.notes.append("The last line is cut short, and was left out.")
    return application.finish()
