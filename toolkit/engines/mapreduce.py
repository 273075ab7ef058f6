"""MapReduce, through `hadoop jar`."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from toolkit.engines import presets, runtime
from toolkit.engines.base import Launch
from toolkit.engines.hadoop_command import HadoopCommand
from toolkit.engines.live import RETURNED_EARLY, LiveEngine, as_settings, text_lines
from toolkit.engines.presets import MAP_SLOTS, REDUCE_SLOTS, REDUCES
from toolkit.engines.run import Run
from toolkit.errors import InputError
from toolkit.knob import Value
from toolkit.logs.configs import format_xml, modern_name, read_xml
from toolkit.logs.hadoop_console import read_console
from toolkit.logs.job_log import JobLog
from toolkit.nodes import local
from toolkit.nodes.process import Ended
from toolkit.space import Config, Space
from toolkit.units import GIB, MIB, size_bytes

_UNLISTED_DEFAULTS = {MAP_SLOTS: "1", REDUCE_SLOTS: "1"}  # mapred-default.xml does not list these.
_TUNABLE = ("mapreduce.", "io.", "dfs.", "yarn.app.")
_SHUFFLE = (
    REDUCES,
    REDUCE_SLOTS,
    "mapreduce.task.io.sort.",
    "mapreduce.map.output.",
    "mapreduce.map.sort.",
    "mapreduce.reduce.",
    "mapreduce.job.reduce.",
)
_CONTAINERS = re.compile(r"mapreduce\.(map|reduce)\.(memory\.mb|cpu\.vcores|java\.opts)|mapreduce\.job\.running\..*")


def _heap_bytes() -> float:
    """The local runner's one heap. A JVM takes a quarter of the memory unless it is told otherwise."""
    limits = [size_bytes(option[4:]) for option in runtime.hadoop_java_options() if option.startswith("-Xmx")]
    return (limits and limits[-1]) or local.memory_bytes() / 4


class MapReduce(LiveEngine):
    def __init__(
        self,
        words: Sequence[str],
        *,
        safe_to_rerun: bool = False,
        tune_output_compression: bool = False,
        tune_single_reducer: bool = False,
        check: Callable[[Path], str | None] | None = None,
    ) -> None:
        parsed = HadoopCommand(words)
        super().__init__(words, parsed, safe_to_rerun=safe_to_rerun, check=check)
        self._output_compression, self._single_reducer = tune_output_compression, tune_single_reducer
        self._launcher = parsed.launcher
        self._program = runtime.users_program(parsed.program, "HADOOP_HOME")
        self._built_in = None if self._program else runtime.own_hadoop(runtime.hadoop_java_options())

    def _prepare(self, settings: Mapping[str, str], scratch: Path) -> tuple[list[str], dict[str, str]]:
        job = self.parsed.with_settings(settings)[len(self._launcher) :]
        # As JVM properties these reach a job that takes no -D, and no cluster sees them.
        places = [f"-Dhadoop.tmp.dir={scratch}", f"-Djava.io.tmpdir={scratch}"]
        if self._built_in:
            return [self._built_in[0], *places, *self._built_in[1:], *job], {}
        options = " ".join([os.environ.get("HADOOP_CLIENT_OPTS", ""), *places])
        return [str(self._program), *self._launcher[1:], *job], {"HADOOP_CLIENT_OPTS": options}

    def _watch(self, scratch: Path) -> None:
        """The local runner deletes a job's configuration at its end. A link keeps it, however little is written yet."""
        for file in scratch.glob("mapred/local/localRunner/*/job_*/job_*.xml"):
            with suppress(FileExistsError, FileNotFoundError):
                (scratch / file.name).hardlink_to(file)

    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        jobs = [job for job in read_console(text_lines(scratch / "output.log"), "output.log") if job.id]
        for job in jobs:
            with suppress(FileNotFoundError, InputError):  # On a cluster, or killed while it was written.
                job.settings = self.scrubber.settings(read_xml(scratch / f"{job.id}.xml"))
        configured = [job for job in jobs if job.settings]
        run = Run(status="succeeded", seconds=ended.seconds, ineffective=_ineffective(settings, configured))
        if broken := [job for job in jobs if job.status in ("failed", "killed")]:
            run.status, run.reason = "failed", f"{broken[0].id} {broken[0].status}, though the command did not."
        elif not all(map(_finished, jobs)) or (ended.left_running and not jobs):
            run.status, run.reason = "failed", f"{RETURNED_EARLY} Call job.waitForCompletion(true)."
        if configured:
            run.settings = {k: v for k, v in configured[0].settings.items() if k.startswith(_TUNABLE)}
        if jobs:
            _measure(run, jobs, ended.seconds)
        if any("option parsing not performed" in line for line in text_lines(scratch / "output.log")):
            run.traits = [*run.traits, "no-tool"]
        launch.logs.extend(jobs)
        for job in configured if launch.folder else ():
            Path(launch.folder or "", f"{job.id}_conf.xml").write_text(format_xml(job.settings), encoding="utf-8")
        return run

    def default_space(self, baseline: Run) -> Space:
        return presets.mapreduce_space(baseline, _heap_bytes())

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"opt-ins": [self._output_compression, self._single_reducer]}

    def versions(self) -> dict[str, str]:
        return runtime.own_versions() if self._built_in else {}

    def start_value(self, knob: str, baseline: Run) -> Value:
        return (_UNLISTED_DEFAULTS | self.parsed.settings() | (baseline.settings or {})).get(modern_name(knob))

    def objection(self, knob: str, baseline: Run) -> str | None:
        name, traits = modern_name(knob), baseline.traits
        if "no-tool" in traits:
            # It would take a -D for one of its own arguments, such as the path to write or delete.
            return "the job reads no -D options: run it through ToolRunner, and build the Job from getConf()"
        if not baseline.counters:
            return "the command printed no job's counters, so nothing shows that it takes -D options; log at INFO"
        if name.startswith(presets.OUTPUT_COMPRESSION) and not self._output_compression:
            return "it changes the files that come out; allow it with --tune-output-compression"
        if name == REDUCES and "no-reduces" in traits:
            return "adding reducers to a map-only job changes its answer"
        if name.startswith(_SHUFFLE) and "map-only" in traits:
            return "a map-only job ignores it"
        if name in (REDUCES, REDUCE_SLOTS) and "single-reducer" in traits and not self._single_reducer:
            return "the job has one reducer, and more would write more files; allow it with --tune-single-reducer"
        if "local" in traits:
            return "the local runner ignores it" if _CONTAINERS.fullmatch(name) else None
        return "YARN has no slots" if name in (MAP_SLOTS, REDUCE_SLOTS) else None

    def check_space(self, space: Space) -> None:
        super().check_space(space)
        for name, knob in space.knobs.items():
            if modern_name(name) == REDUCES and knob.match(0) in knob.levels:
                raise InputError(f"{name} = 0 skips the reduce phase, which changes the job's answer.")

    def settings_file(self, config: Config) -> tuple[str, str]:
        return "mapred-site.xml", format_xml(as_settings(config))


def _ineffective(asked: Mapping[str, str], jobs: list[JobLog]) -> dict[str, str]:
    return {
        name: f"the job or a final property sets it to {found}" if found else "it does not reach the job"
        for job in jobs
        for name, value in asked.items()
        if (found := job.settings.get(name)) != value.strip()
    }


def _reducers(job: JobLog) -> int | None:
    if REDUCES in job.settings:
        return int(job.settings[REDUCES])
    if "TOTAL_LAUNCHED_MAPS" not in job.counters:
        return None
    retries = job.counters.get("NUM_FAILED_REDUCES", 0) + job.counters.get("NUM_KILLED_REDUCES", 0)
    return job.counters.get("TOTAL_LAUNCHED_REDUCES", 0) - retries


def _finished(job: JobLog) -> bool:
    """`waitForCompletion(false)` prints no last word, but the local runner's tasks do."""
    if job.status == "succeeded" or job.tasks.empty:
        return job.status == "succeeded"
    done = Counter(job.successful_tasks().stage)
    return done[1] == _reducers(job) and str(done[0]) == job.settings.get("mapreduce.job.maps")


def _measure(run: Run, jobs: list[JobLog], seconds: float) -> None:
    totals: Counter[str] = Counter()
    for job in jobs:
        totals.update(job.counters)
    run.counters = dict(totals)
    run.input_records, run.output_bytes = totals["MAP_INPUT_RECORDS"] or None, totals["BYTES_WRITTEN"] or None
    written = (job.counters.get("REDUCE_OUTPUT_RECORDS", job.counters.get("MAP_OUTPUT_RECORDS", 0)) for job in jobs)
    run.output_records = sum(written) or None
    reducers = {_reducers(job) for job in jobs}
    facts = {
        "local": all(str(job.id).startswith("job_local") for job in jobs),
        "map-only": reducers == {0},
        "no-reduces": 0 in reducers,
        "single-reducer": 1 in reducers or None in reducers,
    }
    run.traits = [trait for trait, holds in facts.items() if holds]
    if facts["local"]:
        slots = max(int(job.settings.get(name, 1)) for job in jobs for name in (MAP_SLOTS, REDUCE_SLOTS))
        run.cores = local.cores()
        run.core_seconds, run.gb_seconds = min(slots, run.cores) * seconds, _heap_bytes() / GIB * seconds
    elif "VCORES_MILLIS_MAPS" in totals:
        run.core_seconds = (totals["VCORES_MILLIS_MAPS"] + totals["VCORES_MILLIS_REDUCES"]) / 1000
        run.gb_seconds = (totals["MB_MILLIS_MAPS"] + totals["MB_MILLIS_REDUCES"]) * MIB / GIB / 1000
