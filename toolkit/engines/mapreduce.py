"""MapReduce, through `hadoop jar`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from toolkit.engines import presets, runtime
from toolkit.engines.base import Launch
from toolkit.engines.cluster.fetch import Patience, fetch_history
from toolkit.engines.cluster.hadoop import Hadoop
from toolkit.engines.cluster.manager import Limits, Manager
from toolkit.engines.cluster.yarn import Yarn, with_tag
from toolkit.engines.hadoop_command import HadoopCommand
from toolkit.engines.live import RETURNED_EARLY, LiveEngine, as_settings
from toolkit.engines.mapreduce_results import finished, heap_bytes, ineffective, measure
from toolkit.engines.presets import MAP_SLOTS, REDUCE_SLOTS, REDUCES
from toolkit.engines.run import Run
from toolkit.errors import InputError
from toolkit.files import text_lines
from toolkit.knob import Value
from toolkit.logs.configs import format_xml, modern_name, read_xml
from toolkit.logs.hadoop_console import read_console
from toolkit.logs.job_log import JobLog
from toolkit.logs.read import unscrubbed
from toolkit.nodes.process import Ended
from toolkit.space import Config, Space
from toolkit.units import MIB

FRAMEWORK, _TAGS = "mapreduce.framework.name", "mapreduce.job.tags"
_UNLISTED_DEFAULTS = {MAP_SLOTS: "1", REDUCE_SLOTS: "1"}  # mapred-default.xml does not list these.
_TUNABLE = ("mapreduce.", "io.", "dfs.", "yarn.app.", presets.CHILD_OPTIONS)
_SHUFFLE = (
    REDUCES,
    REDUCE_SLOTS,
    presets.REDUCE_LIMIT,
    "mapreduce.task.io.sort.",
    "mapreduce.map.output.",
    "mapreduce.map.sort.",
    "mapreduce.reduce.",
    "mapreduce.job.reduce.",
)
_CONTAINERS = re.compile(r"mapreduce\.(map|reduce)\.(memory\.mb|cpu\.vcores|java\.opts)|mapreduce\.job\.running\..*")


def _printed(scratch: Path) -> list[JobLog]:
    return [job for job in read_console(text_lines(scratch / "output.log"), "output.log") if job.id]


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
        self._hadoop, self._patience, self._takes_options = Hadoop(parsed.program), Patience(), bool(check)

    @cached_property
    def manager(self) -> Manager | None:
        own = self.parsed.settings()
        return Yarn(self._hadoop) if self._program and own.get(FRAMEWORK, self._site(FRAMEWORK)) == "yarn" else None

    def _site(self, name: str) -> str:
        return self._hadoop.setting(name) if self._program else ""

    def own_command(self) -> tuple[list[str], dict[str, str]]:
        launcher = self._built_in or [str(self._program), *self._launcher[1:]]
        return [*launcher, *self.parsed.with_settings({})[len(self._launcher) :]], {}

    def _prepare(self, settings: Mapping[str, str], scratch: Path, launch: Launch) -> tuple[list[str], dict[str, str]]:
        own = self.parsed.settings()
        # Until a job has shown that it takes -D, it might take one for a path.
        if self.manager and (settings or own or self._takes_options):
            settings = {**settings, _TAGS: with_tag(own.get(_TAGS, self._site(_TAGS)), launch.id)}
        job = self.parsed.with_settings(settings)[len(self._launcher) :]
        # As JVM properties these reach a job that takes no -D.
        places = [f"-Dhadoop.tmp.dir={scratch}", f"-Djava.io.tmpdir={scratch}"]
        if self._built_in:
            return [self._built_in[0], *places, *self._built_in[1:], *job], {}
        stays = self.manager or (launch.foreground and self._site("hadoop.tmp.dir"))
        options = " ".join([os.environ.get("HADOOP_CLIENT_OPTS", ""), *places])
        return [str(self._program), *self._launcher[1:], *job], {} if stays else {"HADOOP_CLIENT_OPTS": options}

    def _watch(self, scratch: Path) -> None:
        """The local runner deletes a job's configuration at its end. A link keeps it, however little is written yet."""
        for file in scratch.glob("mapred/local/localRunner/*/job_*/job_*.xml"):
            with suppress(FileExistsError, FileNotFoundError):
                (scratch / file.name).hardlink_to(file)

    def _waited(self, scratch: Path, launch: Launch, seconds: float) -> float | None:
        jobs = _printed(scratch)
        waiting = not jobs or any(job.status == "incomplete" and job.queued_seconds is None for job in jobs)
        return None if waiting else sum(job.queued_seconds or 0 for job in jobs)

    def _history(self, printed: JobLog, scratch: Path) -> JobLog:
        """It has the settings, the tasks and exact times. Failing that, what the client printed must do."""
        (folder := scratch / str(printed.id)).mkdir(exist_ok=True)
        fetch = partial(fetch_history, self._hadoop, str(printed.id), folder)
        if printed.status == "succeeded":
            self._patience(fetch)
        else:
            fetch()
        job = next((job for job in unscrubbed(folder) if isinstance(job, JobLog)), printed)
        job.counters, job.input_files = job.counters | printed.counters, printed.input_files
        if printed.status != "incomplete":  # `waitForCompletion(false)` prints no last word.
            job.status = printed.status
        return job

    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        jobs = _printed(scratch)
        if self.manager and ended.exit_status is not None:
            jobs = [job if str(job.id).startswith("job_local") else self._history(job, scratch) for job in jobs]
        for job in jobs:
            with suppress(FileNotFoundError, InputError):  # On a cluster, or killed while it was written.
                job.settings = read_xml(scratch / f"{job.id}.xml")
            job.settings = self.scrubber.settings(job.settings)
        configured = [job for job in jobs if job.settings]
        run = Run(status="succeeded", seconds=ended.seconds, ineffective=ineffective(settings, configured))
        if broken := [job for job in jobs if job.status in ("failed", "killed")]:
            run.status, run.reason = "failed", f"{broken[0].id} {broken[0].status}, though the command did not."
        elif not all(map(finished, jobs)) or (ended.left_running and not jobs):
            run.status, run.reason = "failed", f"{RETURNED_EARLY} Call job.waitForCompletion(true)."
        if configured:
            run.settings = {k: v for k, v in configured[0].settings.items() if k.startswith(_TUNABLE)}
        if waits := [job.queued_seconds for job in jobs if job.queued_seconds is not None]:
            # Jobs that run side by side also wait side by side.
            longest = max(job.seconds or 0.001 for job in jobs)
            run.queued_seconds = max(0, min(sum(waits), ended.seconds - longest))
            run.seconds = ended.seconds - run.queued_seconds
        if jobs:
            measure(run, jobs, ended.seconds)
        if any("option parsing not performed" in line for line in text_lines(scratch / "output.log")):
            run.traits = [*run.traits, "no-tool"]
        self._takes_options |= bool(run.counters) and "no-tool" not in run.traits
        launch.logs.extend(jobs)
        for job in configured if launch.folder else ():
            Path(launch.folder or "", f"{job.id}_conf.xml").write_text(format_xml(job.settings), encoding="utf-8")
        return run

    def _limits(self, baseline: Run) -> Limits:
        master_mb = (baseline.settings or {}).get("yarn.app.mapreduce.am.resource.mb", "1536")
        return self.manager.limits(int(master_mb) * MIB) if self.manager else Limits()

    def default_space(self, baseline: Run) -> Space:
        if "local" in baseline.traits:
            return presets.local_runner_space(heap_bytes())
        return presets.yarn_space(baseline, self._limits(baseline))

    def fitted(self, space: Space, baseline: Run) -> Space:
        if "local" in baseline.traits or space.describe() != presets.gunther_space().describe():
            return space
        return presets.gunther_space(self._limits(baseline).nodes, yarn=True)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"opt-ins": [self._output_compression, self._single_reducer]}

    def versions(self) -> dict[str, str]:
        return runtime.own_versions() if self._built_in else {}

    def _start_value(self, knob: str, baseline: Run) -> Value:
        name, settings = modern_name(knob), _UNLISTED_DEFAULTS | self.parsed.settings() | (baseline.settings or {})
        if baseline.settings and name in (presets.MAP_MB, presets.REDUCE_MB):
            return presets.container_mb(settings, name)
        return settings.get(name)

    def _objection(self, knob: str, baseline: Run) -> str | None:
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
        if (
            name in (REDUCES, REDUCE_SLOTS, presets.REDUCE_LIMIT)
            and "single-reducer" in traits
            and not self._single_reducer
        ):
            return "the job has one reducer, and more would write more files; allow it with --tune-single-reducer"
        if "local" in traits:
            return "the local runner ignores it" if _CONTAINERS.fullmatch(name) else None
        return (
            "YARN has no slots; tune mapreduce.job.running.map.limit or the containers' size"
            if name in (MAP_SLOTS, REDUCE_SLOTS)
            else None
        )

    def check_space(self, space: Space) -> None:
        super().check_space(space)
        for name, knob in space.knobs.items():
            if modern_name(name) == REDUCES and knob.match(0) in knob.levels:
                raise InputError(f"{name} = 0 skips the reduce phase, which changes the job's answer.")

    def settings_file(self, config: Config) -> tuple[str, str]:
        return "mapred-site.xml", format_xml(as_settings(config))
