"""Turns the lines of a Spark event log into a `JobLog`."""

import struct
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from toolkit.errors import InputError
from toolkit.logs.job_log import MISSING, JobLog, executor_table, whole_numbers
from toolkit.logs.spark_schema import AnyEvent, Event, Reason, StageInfo, TaskInfo, TaskMetrics
from toolkit.logs.spark_settings import setting

# The History Server's names. Times are in ms, except those of the CPU and shuffleWriteTime, in ns.
METRICS = (
    *("executorDeserializeTime", "executorDeserializeCpuTime", "executorRunTime", "executorCpuTime", "resultSize"),
    *("jvmGcTime", "resultSerializationTime", "memoryBytesSpilled", "diskBytesSpilled", "peakExecutionMemory"),
    *("inputBytes", "inputRecords", "outputBytes", "outputRecords", "shuffleFetchWaitTime", "shuffleRemoteBytesRead"),
    *("shuffleLocalBytesRead", "shuffleReadBytes", "shuffleReadRecords", "shuffleWriteBytes", "shuffleWriteTime"),
    "shuffleWriteRecords",
)
_PLACE = ("task", "stage", "stage_attempt", "partition", "launched_ms", "finished_ms")
_pack_place, _pack_metrics = (struct.Struct(f"={len(columns)}q").pack for columns in (_PLACE, METRICS))
_NO_METRICS = _pack_metrics(*[MISSING] * len(METRICS))
_OUTCOMES = {"Success": "succeeded", "TaskKilled": "killed", "TaskCommitDenied": "killed"}
_EVENTS = msgspec.json.Decoder(Event)


def _metrics(m: TaskMetrics) -> bytes:
    read, write, source, sink = m.shuffle_read_metrics, m.shuffle_write_metrics, m.input_metrics, m.output_metrics
    return _pack_metrics(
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


def _categories(texts: list[str]) -> pd.Series[str]:
    codes, names = pd.factorize(np.array(texts, object), sort=True)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names, dtype="str")))


def _stage_sums(rows: NDArray[np.int64]) -> pd.DataFrame:
    """Each metric by stage attempt. Summed as one block, which is several times as fast as by masked columns."""
    keys, values = [rows[:, 1], rows[:, 2]], rows[:, len(_PLACE) :]
    groups = pd.DataFrame(values, copy=False).groupby(keys)
    sums, counts = groups.sum(), groups.size().to_numpy()[:, None]
    gaps = pd.DataFrame(values == MISSING, copy=False).groupby(keys).sum().to_numpy(np.int64)
    return whole_numbers(sums.to_numpy(np.int64) - MISSING * gaps, gaps == counts, METRICS).set_axis(
        sums.index.set_names(_PLACE[1:3])
    )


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
        self.ready_ms: int | None = None
        self.end: Event | None = None

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if (info := event.task_info) is None:
                self._add_other(event)
            elif event.event == "SparkListenerTaskEnd":
                self._add_task(event, info)
            elif event.event == "SparkListenerTaskStart":
                self.running.add(info.task_id)

    def _add_task(self, event: Event, info: TaskInfo) -> None:
        reason, heap = event.task_end_reason.reason, event.task_executor_metrics.heap
        if info.task_id in self.running:
            self.running.remove(info.task_id)
        elif reason != "Resubmitted":
            self.unstarted += 1
        if (outcome := _OUTCOMES.get(reason)) is None:
            self.errors[len(self.outcomes)] = _error(event.task_end_reason)
        self.outcomes.append(outcome or "failed")
        if heap or (executor := self.executors.get(info.executor_id)) is None:
            executor = self._executor(info.executor_id, heap)
        self.task_executors.append(executor["executor"])
        # Before Spark 3.3 a retried stage numbers its tasks afresh, and the log has no partition.
        partition = info.index if info.partition_id == MISSING else info.partition_id
        self.numbers += _pack_place(
            info.task_id, event.stage_id, event.stage_attempt_id, partition, info.launch_time, info.finish_time
        )
        # A resubmitted task repeats the metrics of its earlier success.
        metrics = None if reason == "Resubmitted" else event.task_metrics
        self.numbers += _NO_METRICS if metrics is None else _metrics(metrics)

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
            case "BlockManagerAdded":  # The first is the driver's, once its scheduler has started.
                self.ready_ms = self.ready_ms or event.timestamp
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
        log, columns = self.log, [*_PLACE, *METRICS]
        rows = np.frombuffer(self.numbers, np.int64).reshape(-1, len(columns))
        log.tasks = whole_numbers(rows, rows == MISSING, columns)
        log.tasks.insert(4, "executor", _categories(self.task_executors))
        log.tasks.insert(5, "outcome", _categories(self.outcomes))
        log.tasks["error"] = pd.Series(self.errors, dtype="str").astype("category")
        sums = _stage_sums(rows)
        log.counters = {name: int(sums[name].array.sum()) for name in METRICS if not sums[name].array.isna().all()}
        names = {"succeeded": "numCompleteTasks", "failed": "numFailedTasks", "killed": "numKilledTasks"}
        log.counters |= {name: self.outcomes.count(outcome) for outcome, name in names.items()}
        log.stages = self._stage_table().join(sums, on=["stage", "stage_attempt"])
        log.executors = executor_table(self.executors.values())
        log.queued_seconds = self._queued_seconds()
        self._conclude()
        return log

    def _queued_seconds(self) -> float | None:
        """From the start to the first executor, less what the driver did meanwhile."""
        log = self.log
        added = [e["added_ms"] for name, e in self.executors.items() if name != "driver" and e.get("added_ms")]
        if not added or log.started_ms is None:
            return None
        granted = min(added)
        needed = min([granted, *(stage.submission_time or granted for stage in self.stages.values())])
        # Under these two the driver does nothing until a fixed number of executors has come.
        blocks = setting(log.settings, "spark.master").startswith(("yarn", "k8s"))
        blocks &= setting(log.settings, "spark.dynamicAllocation.enabled") != "true"
        worked = 0 if blocks else max(0, needed - (self.ready_ms or needed))
        return float(max(0, granted - log.started_ms - worked) / 1000)

    def _stage_table(self) -> pd.DataFrame:
        columns = ["stage", "stage_attempt", "job", "name", "tasks", "parents"]
        columns += ["submitted_ms", "completed_ms", "error", "cached"]
        rows = [
            (*key, self.job_of_stage.get(key[0]), s.stage_name, s.number_of_tasks, s.parent_ids,
             s.submission_time, s.completion_time, s.failure_reason,
             any(rdd.storage_level.use_memory or rdd.storage_level.use_disk for rdd in s.rdd_info))
            for key, s in self.stages.items()
        ]  # fmt: skip
        whole = dict.fromkeys(["stage", "stage_attempt", "job", "tasks", "submitted_ms", "completed_ms"], "Int64")
        return pd.DataFrame(rows, columns=columns).astype(whole)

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
        seen = Counter(log.tasks.stage.to_numpy(int)[log.tasks.outcome.array == "succeeded"].tolist())
        absent = sum(
            max(0, stage.number_of_tasks - seen[number])
            for (number, attempt), stage in self.stages.items()
            if stage.completion_time is not None and stage.failure_reason is None and not attempt
        )
        if absent or self.unstarted:
            log.notes.append(
                f"Events were dropped: {absent} tasks of finished stages have no end, and {self.unstarted}"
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
