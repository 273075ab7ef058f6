"""Reads jobs, counters and the local runner's tasks from what a Hadoop client prints."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from toolkit.logs.hadoop_counters import counter_name
from toolkit.logs.job_log import JobLog, Status, hadoop_stages, hadoop_tasks

_JOB = r"job_\w+_\d+"
_TIME = re.compile(r"(\d{4}|\d\d)[/-](\d\d)[/-](\d\d)[ T](\d\d):(\d\d):(\d\d)(?:[,.](\d{3}))?")
_LOGGER = re.compile(r".*\b(?:INFO|WARN)\b[^:]*?(?:: | - )")
_JOB_EVENT = re.compile(
    rf"(?P<submitted>Submitting tokens for job): (?P<a>{_JOB})|(?P<running>Running job): (?P<b>{_JOB})"
    rf"|Job (?P<c>{_JOB}) (?:(?P<succeeded>completed successfully)|failed with state (?P<state>\w+)(?P<why>.*))"
    rf"|(?P<complete>Job complete): (?P<d>{_JOB})|(?P<failed>Job Failed:.*)",
    re.IGNORECASE,
)
_TASK_EVENT = re.compile(r"(Starting task:|Finishing task:|Final Counters for) (attempt_(\w+_\d+)_([mr])_(\d+)_\d+)")
_GRANTED = re.compile(r"Job (job_\d+_\d+) running in uber mode")
_FILES = re.compile(r"Total input (?:files|paths) to process ?: (\d{1,12})")
_HEADER = re.compile(r"\bCounters: ?(\d{1,6})\s*$", re.IGNORECASE)
_COUNTER = re.compile(r"([^=]{1,200}?)\s*=\s*(-?\d{1,19}|\d{1,3}(?:,\d{3})+)")
_GROUP = re.compile(r"map-?reduce framework|job counters|file ?system ?counters|file (in|out)put format counters")


@dataclass
class _Job:
    log: JobLog
    tasks: dict[str, dict[str, Any]] = field(default_factory=dict)
    ended: bool = False
    announced: int | None = None
    counted: int = 0


def _time_ms(line: str) -> int | None:
    """The console names no time zone: these times serve as differences only."""
    if match := _TIME.search(line):
        year, month, day, hour, minute, second, milli = (int(part or 0) for part in match.groups())
        with suppress(ValueError):
            moment = datetime(year if year > 99 else 2000 + year, month, day, hour, minute, second, tzinfo=UTC)
            return int(moment.timestamp()) * 1000 + milli
    return None


class _Console:
    def __init__(self, path: str) -> None:
        self.path = path
        self.jobs: list[_Job] = []
        self.last: _Job | None = None
        self.input_files: int | None = None  # Printed before the job has an id.
        # The block of counters being read: where they go, how many are still due, and the group.
        self.into: dict[str, Any] | None = None
        self.due: float = 0
        self.group = ""

    def _job(self, job_id: str | None, *, new: bool = False) -> _Job:
        job = None if new else next((job for job in reversed(self.jobs) if job.log.id == job_id), None)
        if not job:
            self.jobs.append(job := _Job(JobLog(engine="mapreduce", path=self.path, id=job_id)))
        return job

    def add(self, line: str) -> None:
        if task := _TASK_EVENT.search(line):
            self._task_event(task, line)
        elif header := _HEADER.search(line):
            self._open(int(header[1]))
        elif files := _FILES.search(line):
            self.input_files = int(files[1])
        elif granted := _GRANTED.search(line):
            log, now = self._job(granted[1]).log, _time_ms(line)
            log.queued_seconds = (now - log.started_ms) / 1000 if now and log.started_ms else None
        elif event := _JOB_EVENT.search(line):
            self._job_event(event, line)
        elif not line.endswith(("\n", "\r")) and 1 < self.due < math.inf:
            return  # The text is cut here, perhaps within a number.
        elif text := _LOGGER.sub("", line, count=1).strip(" \t\r\n>|"):
            self._counter_or_group(text, logged=line.lstrip()[:1].isdigit() and "JobClient" not in line)

    def _open(self, announced: int | None) -> None:
        self.last = job = self.last if self.last and not self.last.log.counters else self._job(None, new=True)
        job.announced = announced
        self.into, self.due, self.group = job.log.counters, math.inf if announced is None else announced, ""

    def _counter_or_group(self, text: str, *, logged: bool) -> None:
        if _GROUP.fullmatch(text.lower()) and self.due <= 0 and not (self.last and self.last.log.counters):
            self._open(None)  # A paste that starts below the "Counters: N" line.
        if self.into is None or self.due <= 0:
            return
        if counter := _COUNTER.fullmatch(text):
            self.into[counter_name(self.group, counter[1])] = int(counter[2].replace(",", ""))
            self.due -= 1
            if self.last and self.into is self.last.log.counters:
                self.last.counted += 1
        elif not logged or _GROUP.fullmatch(text.lower()):
            self.group = text

    def _task_event(self, event: re.Match[str], line: str) -> None:
        job = self._job(f"job_{event[3]}")
        blank = {"stage": "mr".index(event[4]), "partition": int(event[5]), "counters": {}}
        task = job.tasks.setdefault(event[2], blank)
        if event[1].startswith("Starting"):
            task["launched_ms"] = _time_ms(line)
        elif event[1].startswith("Finishing"):
            task.update(finished_ms=_time_ms(line), outcome="succeeded")
        elif header := _HEADER.search(line):
            self.into, self.due, self.group = task["counters"], int(header[1]), ""

    def _job_event(self, event: re.Match[str], line: str) -> None:
        self.due = 0
        if event["failed"]:
            if self.last:
                self.last.log.status, self.last.log.error = "failed", event["failed"].strip()
            return
        job = self._job(job_id := event["a"] or event["b"] or event["c"] or event["d"])
        if job.ended:  # The same job pasted again.
            job = self._job(job_id, new=True)
        self.last, log, now = job, job.log, _time_ms(line)
        if event["submitted"] or event["running"]:
            log.status, log.started_ms = "incomplete", log.started_ms or now
            log.input_files, self.input_files = log.input_files or self.input_files, None
            return
        states: dict[str, Status] = {"FAILED": "failed", "KILLED": "killed"}
        # Hadoop 1 prints "Job complete" whatever the outcome, and "Job Failed" after it.
        log.status = states.get(event["state"].upper(), "unknown") if event["state"] else "succeeded"
        log.error = (event["why"] or "").removeprefix(" due to:").strip() or None
        log.seconds = (now - log.started_ms) / 1000 if now and log.started_ms else None
        job.ended = True


def _finish(job: _Job) -> JobLog:
    log = job.log
    if job.tasks:
        log.tasks = hadoop_tasks(job.tasks)
        log.stages = hadoop_stages(log.tasks)
    if job.announced is not None and job.counted < job.announced:
        log.notes.append(f"The counters are cut short: {job.counted} of {job.announced} are here.")
    if not log.counters and job.tasks:
        sums: Counter[str] = Counter()
        for task in job.tasks.values():
            sums.update(task["counters"])
        # The local runner's file system counters are the whole JVM's, so tasks' cannot be added up.
        log.counters = {name: count for name, count in sums.items() if not name.startswith("FILE_")}
        log.notes.append("The job printed no counters: these are the sums of its finished tasks'.")
    if log.status == "incomplete":
        log.notes.append("The text ends before the job does.")
    return log


def read_console(lines: Iterable[str], path: str) -> list[JobLog]:
    console = _Console(path)
    for line in lines:
        console.add(line[:2000].replace("\xa0", " "))
    return [_finish(job) for job in console.jobs]
