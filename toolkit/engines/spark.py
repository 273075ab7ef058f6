"""Spark, through spark-submit."""

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from compression import zstd
from functools import cached_property, partial
from pathlib import Path

from toolkit.engines import presets, runtime
from toolkit.engines.base import Launch
from toolkit.engines.cluster.event_logs import EventLogs
from toolkit.engines.cluster.fetch import Patience
from toolkit.engines.cluster.hadoop import ANSWER_SECONDS, Hadoop, output_of
from toolkit.engines.cluster.manager import Limits, Manager
from toolkit.engines.cluster.standalone import Standalone, driver_failure
from toolkit.engines.cluster.yarn import Yarn, with_tag
from toolkit.engines.live import RETURNED_EARLY, LiveEngine, as_settings
from toolkit.engines.run import Run
from toolkit.engines.spark_command import SparkCommand
from toolkit.engines.spark_results import application_ids, ineffective, last_attempts, measure
from toolkit.errors import InputError
from toolkit.files import text_lines
from toolkit.knob import Value
from toolkit.logs.configs import format_properties
from toolkit.logs.job_log import JobLog
from toolkit.logs.spark_settings import bare_unit, container_bytes, is_local, setting
from toolkit.nodes.process import Ended
from toolkit.space import Config, Space
from toolkit.units import GIB, with_unit

_TAGS = "spark.yarn.tags"
_WAITS = {"yarn": "spark.yarn.submit", "k8s": "spark.kubernetes.submission", "spark": "spark.standalone.submit"}
_CLUSTER_ONLY = (
    "spark.executor.memory",
    "spark.executor.cores",
    "spark.executor.instances",
    "spark.cores.max",
    "spark.dynamicAllocation.",
    "spark.driver.cores",
    "spark.driver.memoryOverhead",
    "spark.yarn.",
)


class Spark(LiveEngine):
    def __init__(
        self, words: Sequence[str], *, safe_to_rerun: bool = False, check: Callable[[Path], str | None] | None = None
    ) -> None:
        parsed = SparkCommand(words)
        super().__init__(words, parsed, safe_to_rerun=safe_to_rerun, check=check)
        self._program, self._environment, self._home = _locate(parsed.program)
        from_environment = {"spark.master": "MASTER", "spark.submit.deployMode": "DEPLOY_MODE"}
        submitted = {name: os.environ[key] for name, key in from_environment.items() if key in os.environ}
        submitted |= parsed.defaults(self._home) | parsed.settings()
        self.scrubber.settings(submitted)
        self._submitted, self._master = submitted, (master := submitted.get("spark.master", "local[*]"))
        self._remote_driver = submitted.get("spark.submit.deployMode") == "cluster" or master == "yarn-cluster"
        _refuse_detached(submitted, master, self._remote_driver)
        self._events, self._patience = EventLogs(submitted, remote_driver=self._remote_driver), Patience()
        if master.startswith("local"):
            # Else the driver and its web UI listen on every interface.
            self._environment["SPARK_LOCAL_IP"] = os.environ.get("SPARK_LOCAL_IP", "127.0.0.1")

    @cached_property
    def manager(self) -> Manager | None:
        if self._master.startswith("yarn") and (hadoop := Hadoop()).site:
            return Yarn(hadoop)
        if self._master.startswith("spark://"):
            return Standalone(self._submitted, self._kill_driver if self._remote_driver else None)
        return None

    @property
    def on_cluster(self) -> bool:
        return not self._master.startswith("local")

    def _kill_driver(self, driver: str) -> None:
        words = [str(self._home / "bin/spark-class"), "org.apache.spark.deploy.Client", "kill", self._master, driver]
        output_of(words, f"spark-class kill {driver}", ANSWER_SECONDS, self._environment)

    def own_settings(self) -> dict[str, str]:
        return self._submitted

    def own_command(self) -> tuple[list[str], dict[str, str]]:
        return [self._program, *self.parsed.with_settings({})[1:]], self._environment

    def _prepare(self, settings: Mapping[str, str], scratch: Path, launch: Launch) -> tuple[list[str], dict[str, str]]:
        ours = self._events.settings(scratch, launch)
        if self._master.startswith("yarn"):
            ours[_TAGS] = with_tag(self._submitted.get(_TAGS), launch.id)
        return [self._program, *self.parsed.with_settings({**settings, **ours})[1:]], self._environment

    def refusal(self, config: Config) -> str | None:
        asked, workers = self._submitted | as_settings(config), self.manager.workers if self.manager else []
        memory, cores = container_bytes(asked, "executor"), asked.get("spark.executor.cores", "")
        fitting = (w for w in workers if w.memory_bytes >= memory and not (cores.isdecimal() and int(cores) > w.cores))
        return None if not workers or any(fitting) else "No worker is large enough for such an executor."

    def _ids(self, scratch: Path, launch: Launch) -> set[str]:
        printed = application_ids(text_lines(scratch / "output.log"))
        return printed or set(self.manager.tagged(launch.id) if isinstance(self.manager, Yarn) else ())

    def _logs(self, scratch: Path, launch: Launch) -> list[JobLog]:
        return self._events.read(scratch, launch, partial(self._ids, scratch, launch))

    def _queued(self, logs: list[JobLog], seconds: float, now: float) -> float | None:
        """A driver on the cluster waits before its log begins, so there only the application's own time counts."""
        if not logs or any(log.queued_seconds is None for log in logs):
            return None
        queued = sum(log.queued_seconds or 0 for log in logs)
        if self._remote_driver:
            queued += seconds - sum(log.seconds or now - (log.started_ms or 0) / 1000 for log in logs)
        return min(max(0, queued), seconds - 0.001)

    def _waited(self, scratch: Path, launch: Launch, seconds: float) -> float | None:
        now = time.time()
        return self._queued(last_attempts(self._logs(scratch, launch)), seconds, now)

    def _finished_logs(self, ended: Ended, scratch: Path, launch: Launch) -> list[JobLog]:
        logs: list[JobLog] = []

        def arrived() -> bool:
            logs[:] = self._logs(scratch, launch)
            return bool(logs) and all(log.status != "incomplete" for log in last_attempts(logs))

        if self._remote_driver and ended.exit_status == 0 and self._events.is_written(launch):
            self._patience(arrived)
        else:
            arrived()
        return logs

    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        run = Run(status="succeeded", seconds=ended.seconds)
        failure = driver_failure(scratch / "output.log") if self._remote_driver else None
        attempts = self._logs(scratch, launch) if failure else self._finished_logs(ended, scratch, launch)
        logs = last_attempts(attempts)
        if failure or len(logs) < len(attempts):
            run.status, run.reason = "failed", failure or "The application's first attempt failed."
        elif any(log.status == "incomplete" for log in logs) and self._remote_driver and ended.exit_status == 0:
            logs = []  # Its counts would be taken for another output.
        elif any(log.status == "incomplete" for log in logs) or (ended.left_running and not logs):
            run.status, run.reason = "failed", RETURNED_EARLY
        if logs:
            run.queued_seconds = self._queued(logs, ended.seconds, ended.usage.began + ended.seconds)
            run.seconds = ended.seconds - (run.queued_seconds or 0)
            measure(run, logs, self.scrubber)
            asked = {name: value for name, value in self.parsed.settings().items() if name != _TAGS} | dict(settings)
            run.ineffective = self.scrubber.settings(ineffective(asked, logs))
        launch.logs.extend(attempts)
        for file in (scratch / "events").glob("[!.]*") if launch.folder and self._events.is_ours(launch) else ():
            if file.is_file():
                with zstd.open(Path(launch.folder or "", f"{file.stem}.zstd"), "wt", encoding="utf-8") as kept:
                    kept.writelines(map(self.scrubber.json_line, text_lines(file)))
        return run

    def _tidy(self, launch: Launch) -> None:
        self._events.remove(launch)
        super()._tidy(launch)

    def default_space(self, baseline: Run) -> Space:
        settings = (baseline.settings or {}) | self.parsed.settings()
        master_bytes = (
            container_bytes(settings, "driver") if self._remote_driver else GIB * self._master.startswith("yarn")
        )
        limits = self.manager.limits(master_bytes) if self.manager else Limits()
        return presets.spark_space(baseline, settings, limits)

    def versions(self) -> dict[str, str]:
        return runtime.own_versions() if "SPARK_HOME" in self._environment else {}

    def _start_value(self, knob: str, baseline: Run) -> Value:
        # Spark logs the Java options with its own added.
        logged = {} if knob.endswith("JavaOptions") else baseline.settings or {}
        value = setting(logged | self.parsed.settings(), knob)
        if self._master.startswith("yarn"):
            value = value or {"spark.executor.cores": "1", "spark.executor.instances": "2"}.get(knob, "")
        unit = bare_unit(knob)
        return with_unit(int(value) * unit, "size") if unit and value.isdecimal() else value or None

    def _objection(self, knob: str, baseline: Run) -> str | None:
        if not knob.startswith("spark."):
            return "spark-submit ignores a name that does not start with 'spark.'"
        if knob.startswith("spark.eventLog."):
            return "tunebook sets it, to read the job's log"
        if is_local(baseline.settings or {}) and knob.startswith(_CLUSTER_ONLY):
            return "a local master ignores it"
        if baseline.settings and "sql" not in baseline.traits and knob.startswith("spark.sql."):
            return "the job runs no SQL or DataFrame query"
        return None

    def settings_file(self, config: Config) -> tuple[str, str]:
        return "spark-defaults.conf", format_properties(as_settings(config))


def _locate(program: str) -> tuple[str, dict[str, str], Path]:
    """The program, the environment that it needs, and Spark's home."""
    found = runtime.users_program(program, "SPARK_HOME")
    # The spark-submit that pip puts beside us is pyspark's, and cannot find its Python or Java by itself.
    if found and Path(found).parent != Path(sys.executable).parent:
        return found, {}, Path(os.environ.get("SPARK_HOME") or Path(found).resolve().parent.parent)
    if Path(program).name != "spark-submit":
        raise InputError(f"Found no `{program}` on PATH.")
    home = runtime.pyspark_home(program)
    runtime.java_tool("java")
    environment = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)}
    if java_home := runtime.java_home():
        environment["JAVA_HOME"] = str(java_home)
    return str(home / "bin/spark-submit"), environment, home


def _refuse_detached(submitted: Mapping[str, str], master: str, remote_driver: bool) -> None:
    if "spark.remote" in submitted:
        raise InputError("Spark Connect runs the job on a server that is already configured: there is nothing to tune.")
    manager = master.partition(":")[0].removesuffix("-cluster")
    if remote_driver and manager in _WAITS:
        name = f"{_WAITS[manager]}.waitAppCompletion"
        if submitted.get(name, str(manager != "spark")).lower() != "true":
            raise InputError(f"This submission returns before its job ends. Add --conf {name}=true.")
