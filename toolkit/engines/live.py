"""What running a real command takes, whichever engine it starts."""

import os
import shlex
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import msgspec

from toolkit.energy.choice import best_meter
from toolkit.energy.counted import UNCOUNTED, counted_energy
from toolkit.energy.meter import Energy
from toolkit.engines import failure
from toolkit.engines.base import Engine, Launch
from toolkit.engines.cluster.manager import Address, Manager, logged_fault
from toolkit.engines.run import Run
from toolkit.errors import InputError, TunebookError
from toolkit.files import code_digest, text_lines
from toolkit.knob import Value, as_text
from toolkit.logs.configs import modern_name
from toolkit.logs.secrets import Scrubber
from toolkit.nodes import frequency
from toolkit.nodes.process import MARKER, Ended, run_process, stop_processes
from toolkit.nodes.usage import Usage
from toolkit.space import Config, Space
from toolkit.units import MIB, show_seconds

TRIAL = "{trial}"
FREQUENCY = "cpu.frequency"  # A knob of the machines, and not of the job.
RETURNED_EARLY = "The command returned before its job ended, so its time says nothing."


def scratch_folder(launch_id: str) -> Path:
    """Holds a launch's raw logs, which may hold secrets, until it ends."""
    return Path(tempfile.gettempdir(), f"tunebook-{launch_id}")


def as_settings(config: Config) -> dict[str, str]:
    own = ((name, value) for name, value in config.items() if name != FREQUENCY)
    return {modern_name(name): as_text(value) for name, value in own if value is not None}


class Parsed(Protocol):
    """A command, taken apart."""

    file: str  # The script or jar.
    arguments: list[str]  # The job's own.

    def settings(self) -> dict[str, str]: ...

    def with_settings(self, settings: Mapping[str, str]) -> list[str]: ...


class LiveEngine(Engine):
    """`check` marks a bundled job: it is given the folder `scratch/output`, and says what is wrong with it."""

    def __init__(
        self,
        words: Sequence[str],
        parsed: Parsed,
        *,
        safe_to_rerun: bool,
        check: Callable[[Path], str | None] | None,
    ) -> None:
        self.parsed, self._check = parsed, check
        self.name = Path(parsed.file).stem
        self.meter = best_meter()
        self.scrubber = Scrubber()
        self.scrubber.settings(os.environ)
        self._shown = self.scrubber.command(words)
        self._fresh_output = any(TRIAL in word for word in parsed.arguments)
        self.keeps_output = self._fresh_output and not check
        if not self._fresh_output and not safe_to_rerun:
            raise InputError(
                "Tuning reruns the job many times. Put {trial} in the job's own output argument, as in"
                " 'scratch/{trial}', so that each run writes to a fresh place; or pass --safe-to-rerun."
            )

    @cached_property
    def manager(self) -> Manager | None:
        """Of the cluster that the job goes to, if tunebook knows that kind."""
        return None

    @property
    def on_cluster(self) -> bool:
        """As far as the command and its files show."""
        return bool(self.manager)

    def own_settings(self) -> dict[str, str]:
        """Those that the command and its files give."""
        return self.parsed.settings()

    def own_command(self) -> tuple[list[str], dict[str, str]]:
        """The command with nothing of ours in it, and the environment to add."""
        return self.parsed.with_settings({}), {}

    def _prepare(self, settings: Mapping[str, str], scratch: Path, launch: Launch) -> tuple[list[str], dict[str, str]]:
        """The command to start, and the environment to add."""
        return self.own_command()

    def _watch(self, scratch: Path) -> None:
        """Called often while the job runs."""

    def _waited(self, scratch: Path, launch: Launch, seconds: float) -> float | None:
        """How many of the `seconds` so far were the cluster's queue's. None: the job is waiting now."""
        return 0

    @abstractmethod
    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        """What the job's logs say. They are handed to `launch`."""

    def _tidy(self, launch: Launch) -> None:
        """Removes our own files, once nothing of the launch is running."""
        shutil.rmtree(scratch_folder(launch.id), ignore_errors=True)

    def run(self, config: Config, cap: float | None = None, *, launch: Launch | None = None) -> Run:
        launch, settings, share = launch or Launch(), as_settings(config), float(config.get(FREQUENCY) or 1)
        manager = None if launch.foreground else self.manager
        present = manager.roll_call() if manager else set()
        if manager and settings and (why := self.refusal(config)):
            return Run(status="failed", seconds=None, reason=why)
        (scratch := scratch_folder(launch.id)).mkdir(mode=0o700)
        may_be_running = False  # Then the scratch folder stays, so that a resume can find the application.
        try:
            words, environment = self._prepare(settings, scratch, launch)
            with frequency.held_to(share, self.meter.nodes), self.meter.running() as read_energy:
                may_be_running, ended = bool(manager), None
                try:
                    ended = self._start(words, environment, cap, scratch, launch)
                finally:
                    if manager and not (ended and ended.exit_status == 0):
                        manager.stop(launch.id, scratch / "output.log")
                    may_be_running = False
                ended.usage.frequency = share
                self.scrubber.learn_lines(text_lines(scratch / "output.log"))
                run = self._read(ended, settings, scratch, launch)
                run.usage, run.energy = ended.usage, self._energy(run, ended.usage, read_energy)
            self._conclude(run, ended, scratch)
            for log in launch.logs:
                log.scrub(self.scrubber)
            if "local" not in run.traits:
                self._judge_cluster(run, ended, present, launch)
            if launch.folder:
                with (launch.folder / "output.log").open("w", encoding="utf-8") as kept:
                    kept.writelines(self._output(scratch))
            return run
        finally:
            if not may_be_running:
                self._tidy(launch)

    def _start(
        self, words: list[str], environment: dict[str, str], cap: float | None, scratch: Path, launch: Launch
    ) -> Ended:
        output, watch = scratch / "output.log", partial(self._watch, scratch)
        words = [word.replace(TRIAL, launch.id) for word in words]
        if launch.foreground:
            return launch.foreground.run(words, environment | {MARKER: launch.id}, output, watch)
        return run_process(
            ["taskset", "--cpu-list", ",".join(map(str, launch.cpus)), *words] if launch.cpus else words,
            launch=launch.id,
            environment=environment,
            output=output,
            limit_seconds=cap,
            watch=watch,
            waited=lambda seconds: self._waited(scratch, launch, seconds) if launch.may_wait and self.on_cluster else 0,
        )

    def _energy(self, run: Run, usage: Usage, read: Callable[[Usage], Energy]) -> Energy | None:
        if self.meter.nodes:
            queued = run.queued_seconds or 0
            return read(msgspec.structs.replace(usage, began=usage.began + queued, seconds=usage.seconds - queued))
        return read(usage) if "local" in run.traits else counted_energy(run.counters, run.core_seconds)

    def _judge_cluster(self, run: Run, ended: Ended, present: set[Address], launch: Launch) -> None:
        run.fault = logged_fault(launch.logs, f"{run.reason}\n{run.detail}")
        if self.manager:
            run.fault = self.manager.fault(present, launch.logs, succeeded=run.status == "succeeded") or run.fault
            run.traits = run.traits + ["stoppable"] * self.manager.can_stop(scratch_folder(launch.id) / "output.log")
        if ended.exit_status is None and ended.waited is None:
            run.fault = f"The cluster granted the job nothing in {show_seconds(ended.seconds)}."

    def _output(self, scratch: Path) -> Iterator[str]:
        return map(self.scrubber.text, text_lines(scratch / "output.log"))

    def _conclude(self, run: Run, ended: Ended, scratch: Path) -> None:
        if ended.exit_status is None:
            run.seconds = ended.seconds - (ended.waited or 0)
            run.status, run.reason = "capped", f"Stopped after {run.seconds:.1f} s."
        elif ended.exit_status or run.status == "failed":
            cause, run.detail = failure.explain(self._output(scratch))
            stated = run.reason if ended.exit_status == 0 else None
            if shutil.disk_usage(scratch).free < MIB:  # The job could not even print its error.
                stated = f"No space left on device: {scratch.parent}"
            run.status, run.reason = "failed", stated or cause or f"Exit status {ended.exit_status}."
        elif self._check and (fault := self._check(scratch / "output")):
            run.status, run.reason = "failed", f"Wrong output: {fault}."

    def clean_up(self, launch: Launch) -> None:
        stop_processes(launch.id)
        if self.manager:
            self.manager.stop(launch.id, scratch_folder(launch.id) / "output.log")
        self._tidy(launch)

    def cores(self) -> int:
        return sum(worker.cores for worker in self.manager.workers) if self.manager else super().cores()

    def energy_origin(self) -> str:
        return UNCOUNTED.origin if self.on_cluster and not self.meter.nodes else self.meter.origin

    def _start_value(self, knob: str, baseline: Run) -> Value:
        return None

    def start_value(self, knob: str, baseline: Run) -> Value:
        return 1 if knob == FREQUENCY else self._start_value(knob, baseline)

    def _objection(self, knob: str, baseline: Run) -> str | None:
        return None

    def objection(self, knob: str, baseline: Run) -> str | None:
        if knob != FREQUENCY:
            return self._objection(knob, baseline)
        if "local" not in baseline.traits and not self.meter.nodes:
            return "the job runs on other machines; name them with --nodes"
        try:
            frequency.frequency_shares(self.meter.nodes)
        except TunebookError as error:
            return str(error).rstrip(".")
        return None

    def identity(self) -> dict[str, Any]:
        identity = {"command": shlex.join(self._shown)}
        if digest := code_digest(self.parsed.file):
            identity["code"] = digest
        return identity

    def check_space(self, space: Space) -> None:
        given = self.parsed.settings()
        for name, knob in space.knobs.items():
            if name == FREQUENCY and not all(isinstance(x, int | float) and 0 < x <= 1 for x in knob.levels):
                raise InputError(f"{FREQUENCY} is a share of the usual limit: above 0, and at most 1.")
            texts = [*(level for level in knob.levels if isinstance(level, str)), given.get(modern_name(name), "")]
            if any(self.scrubber.value(name, text) != text for text in texts):
                raise InputError(f"The knob {name} holds a secret, and a study stores every knob's value.")

    def warnings(self) -> list[str]:
        if self._check:
            return []
        files = (
            "Each run leaves its own output where {trial} stands; tunebook deletes none of it."
            if self._fresh_output
            else "With no {trial}, each run writes the job's real output, and slow runs are not cut short."
        )
        return [f"Any table or database that the job writes is written on every run. {files}"]

    def may_stop(self, baseline: Run) -> bool:
        on_cluster = "stoppable" in baseline.traits and baseline.queued_seconds is not None
        return self._fresh_output and ("local" in baseline.traits or on_cluster)

    def unfinished_notice(self) -> str | None:
        if self._fresh_output:
            return None
        return "The last run did not finish, so the job's output may be missing or partial. Run the job once more."

    def output_place(self) -> Path | None:
        places = [word.rpartition("=")[2].removeprefix("file://") for word in self.parsed.arguments if TRIAL in word]
        if not places or "://" in places[0]:
            return None
        return next(folder for folder in Path(places[0]).absolute().parents if folder.is_dir())

    def command(self, config: Config) -> str:
        return shlex.join(self.scrubber.command(self.parsed.with_settings(as_settings(config))))
