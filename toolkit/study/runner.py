"""Launches the job on a study's behalf, judges each run, and never repeats one that the study holds."""

import time
from collections.abc import Callable
from dataclasses import replace

from toolkit.classify.digest import add_digest
from toolkit.engines.base import Engine, Launch
from toolkit.engines.failure import DISK_FULL
from toolkit.engines.run import Run
from toolkit.errors import ClusterError, TunebookError
from toolkit.nodes.process import interrupt_if_asked
from toolkit.space import Config
from toolkit.study.objective import NO_ENERGY
from toolkit.study.records import Outcome, Record, Role
from toolkit.study.store import Study
from toolkit.units import show_seconds

type Say = Callable[[str], None]

HUNG_FACTOR, HUNG_AT_LEAST_SECONDS = 10, 300
MAX_FAULTS = 3
_SAME_INPUT = 0.01
_STILL_RUNNING = "Only the client was stopped: see whether its application is still running on the cluster."


def _faults(records: list[Record]) -> int:
    return sum(bool(record.run and record.run.fault) for record in records)


def fill(record: Record, engine: Engine, launch: Launch, limit: float | None = None, *, is_first: bool) -> Run:
    """Runs the record's changes, and puts the run in it. Only a study's first run keeps all of the job's settings."""
    began = time.monotonic()
    run = engine.run(record.changes, limit, launch=launch)
    add_digest(run, launch.logs)
    if not is_first and run.settings:
        run.settings = {name: value for name, value in run.settings.items() if name in record.changes}
    record.run, record.elapsed_seconds = run, time.monotonic() - began if engine.live else run.seconds or 0
    return run


class Runner:
    def __init__(self, study: Study, engine: Engine, *, timeout_seconds: float | None, say: Say) -> None:
        self.study, self.engine, self.say = study, engine, say
        self.objective = study.header.objective
        self._timeout_seconds = timeout_seconds
        self._baseline: Run | None = None

    def recover(self) -> None:
        """Ends whatever a tuner that died has left running."""
        for record in self.study.unended():
            self.engine.clean_up(self.study.launch(record))
            self.study.end(record)
        self.say_if_unfinished()

    def say_if_unfinished(self) -> None:
        last = self.study.records[-1] if self.study.records else None
        if not last or not self.engine.live or (last.run and last.run.status == "succeeded"):
            return
        if notice := self.engine.unfinished_notice():
            self.say(notice)
        if last.outcome in ("interrupted", "hung") and self._out_of_reach:
            self.say(_STILL_RUNNING)

    @property
    def _out_of_reach(self) -> bool:
        """Whether the job's application goes on after its client is stopped."""
        return bool(self._baseline and self.engine.live and not {"local", "stoppable"} & set(self._baseline.traits))

    @property
    def baseline(self) -> Run:
        if not self._baseline:
            self._baseline = self.run("trial", 0, {}).run
        assert self._baseline
        return self._baseline

    def run(self, role: Role, trial: int, changes: Config, *, repeat: int = 0, cap: float | None = None) -> Record:
        """With no `changes` this is the user's own configuration, whose failure ends the study."""
        same = [r for r in self.study.records if (r.role, r.trial, r.repeat) == (role, trial, repeat)]
        usable = (r for r in same if r.run and r.outcome != "interrupted" and (changes or r.run.status == "succeeded"))
        record = next(usable, None)
        while not record:
            same.append(last := self._launch(role, trial, repeat, changes, cap, earlier=same))
            if last.outcome != "interrupted":
                record = last
            elif _faults(same) % MAX_FAULTS == 0:
                raise ClusterError(f"The cluster spoilt {MAX_FAULTS} runs in a row. {last.reason}")
            else:
                self.say(f"{last.reason} That is no fault of the settings, so the run is repeated.")
        assert record.run
        if not changes and record.run.status != "succeeded":
            logs = self.study.launch(record).folder
            raise TunebookError(
                f"The job {record.outcome} with its own settings: {record.reason}\n{record.run.detail or ''}\n"
                f"Its whole output is in {logs}/output.log"
            )
        if record.run.status == "succeeded" and self._baseline:
            self._check_input(record, record.run)
        return record

    def _launch(
        self, role: Role, trial: int, repeat: int, changes: Config, cap: float | None, *, earlier: list[Record]
    ) -> Record:
        interrupt_if_asked()
        timeout = self._timeout_seconds
        if timeout is None and self._baseline and self.engine.live:
            timeout = max(HUNG_FACTOR * (self._baseline.seconds or 0), HUNG_AT_LEAST_SECONDS)
        limit = min((seconds for seconds in (cap, timeout) if seconds), default=None)
        if self.study.verdict:
            self.study.save_verdict(None)
        record = self.study.begin(role, trial, repeat, changes)
        may_wait = bool(self._baseline and self._baseline.queued_seconds is not None)
        launch = replace(self.study.launch(record), may_wait=may_wait)
        if self.engine.live and launch.folder:
            launch.folder.mkdir(parents=True)
        run = fill(record, self.engine, launch, limit, is_first=not self._baseline)
        if run.status == "capped" and limit == timeout:
            run.status, run.reason = "hung", f"Still running after {show_seconds(limit or 0)}, and stopped."
        record.outcome, record.reason = self._judge(run)
        if may_wait and run.status == "succeeded" and not run.counters:
            run.fault = run.fault or "The job's log did not arrive."
        if run.fault:
            run.status, record.reason = "failed", run.fault
            # Settings that are still at fault after a resume may be what brings the nodes down.
            record.outcome = "failed" if changes and _faults(earlier) >= MAX_FAULTS else "interrupted"
        # A full disk is not the configuration's fault, unless it fills the disk again.
        disk_full = run.status == "failed" and DISK_FULL.search(run.reason or "") and not (earlier and changes)
        if disk_full:
            record.outcome = "interrupted"
        self._check_energy(record, run)
        self.study.end(record)
        if disk_full:
            raise TunebookError(f"The disk is full: {run.reason}\nFree some space, then run the same command again.")
        if run.status == "hung" and self._out_of_reach:
            raise TunebookError(f"Launch {launch.id} hung. Once it is gone, run the same command again to resume.")
        return record

    def _check_energy(self, record: Record, run: Run) -> None:
        """A meter's failure is not the configuration's: a study that needs the figure stops, and runs it again."""
        if run.status != "succeeded" or (run.energy and run.energy.joules):
            return
        if self.objective.metered:
            record.run, record.outcome = None, "interrupted"
            self.study.end(record)
            raise TunebookError(f"{run.energy.problem if run.energy else NO_ENERGY} Finished trials are kept.")
        if run.energy and run.energy.problem:
            self.say(run.energy.problem)

    def _judge(self, run: Run) -> tuple[Outcome, str | None]:
        if run.status != "succeeded":
            return run.status, run.reason
        expected = self._baseline and self._baseline.output_records
        if expected and run.output_records != expected:
            return "different output", f"It wrote {run.output_records or 0:,} records, and the baseline {expected:,}."
        if self.objective.is_late(run):
            return "missed deadline", f"It took {show_seconds(run.seconds or 0)}."
        return "succeeded", None

    def _check_input(self, record: Record, run: Run) -> None:
        """Spark counts cached reads as input, so only the baseline's own count can show that the input moved."""
        expected = self.baseline.input_records
        if run.input_records == expected or expected is None:
            return
        if not record.changes:
            raise TunebookError(
                f"Stopped: input changed. With its own settings the job read {expected:,} records at first, and"
                f" {run.input_records or 0:,} now. Runs on different input cannot be compared: start a new study on a"
                " fixed copy of it."
            )
        rechecked = {
            r.repeat for r in self.study.records if r.role == "recheck" and r.run and r.run.input_records == expected
        }
        explained = {r.run.input_records or 0 for r in self.study.records if r.launch in rechecked and r.run}
        read = run.input_records or 0
        # A cached table's count moves a little with its partitions, and a rerun for each would double a search.
        if not any(abs(read - count) <= _SAME_INPUT * count for count in explained):
            self.say(f"That run read {read:,} records, not {expected:,}: rerunning the baseline.")
            self.run("recheck", record.trial, {}, repeat=record.launch)
