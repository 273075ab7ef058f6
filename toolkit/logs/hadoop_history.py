"""Reads a MapReduce job history file (.jhist), in Avro's JSON or binary form."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

import fastavro
import msgspec

from toolkit.errors import InputError
from toolkit.logs.hadoop_counters import stored_counter_name
from toolkit.logs.job_log import JobLog, Status, hadoop_stages, hadoop_tasks
from toolkit.logs.lines import ChunkReader, whole_lines

MAGIC = (b"Avro-Json", b"Avro-Binary")
_ENDS: dict[str, Status] = {
    "JOB_FINISHED": "succeeded",
    "JOB_FAILED": "failed",
    "JOB_ERROR": "failed",
    "JOB_KILLED": "killed",
}
_OUTCOMES = {"FINISHED": "succeeded", "FAILED": "failed", "KILLED": "killed"}
_MAX_SCHEMA_BYTES = 1 << 20

type _Event = tuple[str, dict[str, Any]]


def _json_events(chunks: Iterable[bytes], path: str, notes: list[str]) -> Iterator[_Event]:
    lines = (line for block in whole_lines(chunks, path) for line in block.splitlines())
    written = ((number, line) for number, line in enumerate(lines, 3) if line.strip())
    for number, line in written:
        try:
            event = msgspec.json.decode(line)
        except ValueError as error:
            if next(written, None):
                raise InputError(f"{path}: line {number} is damaged: {error}.") from None
            notes.append("The last line is cut short, and was left out.")
            return
        # Avro's JSON wraps each member of a union in its type's name.
        (fields,) = event["event"].values()
        yield event["type"], {name: _unwrap(value) for name, value in fields.items()}


def _unwrap(value: Any) -> Any:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value


def _binary_events(file: io.BufferedReader, schema_line: bytes, notes: list[str]) -> Iterator[_Event]:
    schema = fastavro.parse_schema(json.loads(schema_line), _ignore_default_error=True)
    while file.peek(1):
        try:
            event: Any = fastavro.schemaless_reader(file, schema)
        except EOFError, IndexError:
            if file.peek(1):
                raise
            notes.append("The last event is cut short, and was left out.")
            return
        yield event["type"], event["event"]


def _counters(stored: dict[str, Any] | None) -> dict[str, int]:
    groups = (stored or {}).get("groups", ())
    return {stored_counter_name(g["name"], count["name"]): int(count["value"]) for g in groups for count in g["counts"]}


def _add_attempt(tasks: dict[str, dict[str, Any]], kind: str, event: dict[str, Any]) -> None:
    stage, partition = event["attemptId"].split("_")[-3:-1]
    task = tasks.setdefault(
        event["attemptId"], {"stage": "mr".index(stage), "partition": int(partition), "counters": {}}
    )
    if kind == "STARTED":
        task.update(launched_ms=int(event["startTime"]), executor=event["trackerName"])
    elif kind in _OUTCOMES:
        # A finished map can be failed later, when its output is lost: it keeps its own end.
        task.setdefault("finished_ms", int(event["finishTime"]))
        task.update(outcome=_OUTCOMES[kind], error=(event.get("error") or "")[:300] or None)
        task["counters"] |= _counters(event.get("counters"))
        if "shuffleFinishTime" in event:
            task["shuffled_ms"] = int(event["shuffleFinishTime"])


def _job(events: Iterable[_Event], log: JobLog) -> None:
    tasks: dict[str, dict[str, Any]] = {}
    submitted, started = None, set()
    for kind, event in events:
        if kind == "JOB_SUBMITTED":
            log.id, log.name, submitted = event["jobid"], event["jobName"], int(event["submitTime"])
        elif kind == "JOB_INITED":
            log.started_ms = int(event["launchTime"])
            log.queued_seconds = max(0, log.started_ms - (submitted or log.started_ms)) / 1000
        elif kind in _ENDS:
            log.status, log.counters = _ENDS[kind], _counters(event.get("totalCounters"))
            log.error = (event.get("diagnostics") or "").strip().partition("\n")[0] or None
            if began := log.started_ms or submitted:
                log.seconds = (event["finishTime"] - began) / 1000
        elif kind == "TASK_STARTED":
            started.add(event["taskid"])
        elif kind.startswith(("MAP_ATTEMPT_", "REDUCE_ATTEMPT_")):
            if event["taskid"] not in started:
                raise InputError(f"{log.path}: damaged job history: {event['taskid']!r} runs, but was never started.")
            _add_attempt(tasks, kind.rpartition("_")[2], event)
    if log.id is None:
        raise InputError(f"{log.path}: damaged or cut job history: it holds no JOB_SUBMITTED event.")
    log.tasks = hadoop_tasks(tasks)
    log.stages = hadoop_stages(log.tasks)
    if log.status == "incomplete":
        log.notes.append("The history has no finish event: it is cut, or the job was still running.")


def read_history(chunks: Iterable[bytes], path: str) -> JobLog:
    """`seconds` runs from the job's launch to its end, so time in the queue is left out."""
    log = JobLog(engine="mapreduce", path=path, status="incomplete")
    file: io.BufferedReader = io.BufferedReader(ChunkReader(chunks))
    magic, schema = file.readline(20), file.readline(_MAX_SCHEMA_BYTES)
    try:
        if magic.startswith(b"Avro-Json"):
            _job(_json_events(iter(file.read1, b""), path, log.notes), log)
        else:
            _job(_binary_events(file, schema, log.notes), log)
    except InputError:
        raise
    except Exception as error:  # Damaged Avro surfaces as nearly any built-in error.
        raise InputError(f"{path}: damaged job history: {type(error).__name__}: {str(error)[:80]}.") from None
    return log
