"""What running a real command takes, whichever engine it starts."""

import os
import shlex
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from toolkit.energy.choice import best_meter
from toolkit.engines import failure
from toolkit.engines.base import Engine, Launch
from toolkit.engines.run import Run
from toolkit.errors import InputError
from toolkit.files import code_digest
from toolkit.knob import as_text
from toolkit.logs.configs import modern_name
from toolkit.logs.secrets import Scrubber
from toolkit.nodes.process import Ended, run_process, stop_processes
from toolkit.space import Config, Space
from toolkit.units import MIB

TRIAL = "{trial}"
RETURNED_EARLY = "The command returned before its job ended, so its time says nothing."


def scratch_folder(launch_id: str) -> Path:
    """Holds a launch's raw logs, which may hold secrets, until it ends."""
    return Path(tempfile.gettempdir(), f"tunebook-{launch_id}")


def text_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="replace") as file:
        yield from file


def as_settings(config: Config) -> dict[str, str]:
    return {modern_name(name): as_text(value) for name, value in config.items() if value is not None}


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

    @abstractmethod
    def _prepare(self, settings: Mapping[str, str], scratch: Path) -> tuple[list[str], dict[str, str]]:
        """The command to start, and the environment to add."""

    def _watch(self, scratch: Path) -> None:
        """Called often while the job runs."""

    @abstractmethod
    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        """What the job's logs say. They are handed to `launch`."""

    def run(self, config: Config, cap: float | None = None, *, launch: Launch | None = None) -> Run:
        launch, settings = launch or Launch(), as_settings(config)
        scratch = scratch_folder(launch.id)
        scratch.mkdir(mode=0o700)
        try:
            words, environment = self._prepare(settings, scratch)
            if launch.cpus:
                words = ["taskset", "--cpu-list", ",".join(map(str, launch.cpus)), *words]
            with self.meter.running() as read_energy:
                ended = run_process(
                    [word.replace(TRIAL, launch.id) for word in words],
                    launch=launch.id,
                    environment=environment,
                    output=scratch / "output.log",
                    limit_seconds=cap,
                    watch=lambda: self._watch(scratch),
                )
                energy = read_energy(ended.usage)
            self.scrubber.learn_lines(text_lines(scratch / "output.log"))
            run = self._read(ended, settings, scratch, launch)
            run.usage, run.energy = ended.usage, energy if "local" in run.traits else None
            self._conclude(run, ended, scratch)
            for log in launch.logs:
                log.scrub(self.scrubber)
            if launch.folder:
                with (launch.folder / "output.log").open("w", encoding="utf-8") as kept:
                    kept.writelines(self._output(scratch))
            return run
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _output(self, scratch: Path) -> Iterator[str]:
        return map(self.scrubber.text, text_lines(scratch / "output.log"))

    def _conclude(self, run: Run, ended: Ended, scratch: Path) -> None:
        if ended.exit_status is None:
            run.status, run.reason = "capped", f"Stopped after {ended.seconds:.1f} s."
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
        shutil.rmtree(scratch_folder(launch.id), ignore_errors=True)

    def energy_origin(self) -> str:
        return self.meter.origin

    def identity(self) -> dict[str, Any]:
        identity = {"command": shlex.join(self._shown)}
        if digest := code_digest(self.parsed.file):
            identity["code"] = digest
        return identity

    def check_space(self, space: Space) -> None:
        given = self.parsed.settings()
        for name, knob in space.knobs.items():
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
        return self._fresh_output and "local" in baseline.traits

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
