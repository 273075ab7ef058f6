"""Spark, through spark-submit."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from compression import zstd
from pathlib import Path

from toolkit.engines import presets, runtime
from toolkit.engines.base import Launch
from toolkit.engines.live import RETURNED_EARLY, LiveEngine, as_settings, text_lines
from toolkit.engines.run import Run
from toolkit.engines.spark_command import SparkCommand
from toolkit.errors import InputError
from toolkit.knob import Value
from toolkit.logs.configs import format_properties
from toolkit.logs.job_log import JobLog
from toolkit.logs.lines import file_chunks, whole_lines
from toolkit.logs.spark_events import read_events
from toolkit.logs.spark_settings import bare_unit, container_bytes, is_local, setting
from toolkit.nodes.process import Ended
from toolkit.space import Config, Space
from toolkit.units import GIB, with_unit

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
        self._program, self._environment, home = _locate(parsed.program)
        from_environment = {"spark.master": "MASTER", "spark.submit.deployMode": "DEPLOY_MODE"}
        submitted = {name: os.environ[key] for name, key in from_environment.items() if key in os.environ}
        submitted |= parsed.defaults(home) | parsed.settings()
        self.scrubber.settings(submitted)
        master = submitted.get("spark.master", "local[*]")
        self._remote_driver = submitted.get("spark.submit.deployMode") == "cluster" or master == "yarn-cluster"
        _refuse_detached(submitted, master, self._remote_driver)
        if master.startswith("local"):
            # Else the driver and its web UI listen on every interface.
            self._environment["SPARK_LOCAL_IP"] = os.environ.get("SPARK_LOCAL_IP", "127.0.0.1")

    def _prepare(self, settings: Mapping[str, str], scratch: Path) -> tuple[list[str], dict[str, str]]:
        (scratch / "events").mkdir()
        logging = {
            "enabled": "true",
            "dir": f"file://{scratch}/events",
            "compress": "false",
            "rolling.enabled": "false",
        }
        ours = {} if self._remote_driver else {f"spark.eventLog.{name}": value for name, value in logging.items()}
        return [self._program, *self.parsed.with_settings({**settings, **ours})[1:]], self._environment

    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        files = sorted(file for file in (scratch / "events").glob("[!.]*") if file.is_file())
        logs = [log for log in map(_read_events, files) if log and log.settings]
        run = Run(status="succeeded", seconds=ended.seconds)
        if any(log.status == "incomplete" for log in logs) or (ended.left_running and not logs):
            run.status, run.reason = "failed", RETURNED_EARLY
        if logs:
            self._measure(run, logs, ended.seconds)
            asked = self.parsed.settings() | dict(settings)
            run.ineffective = self.scrubber.settings(_ineffective(asked, logs))
        launch.logs.extend(logs)
        for file in files if launch.folder else ():
            with zstd.open(Path(launch.folder or "", f"{file.stem}.zstd"), "wt", encoding="utf-8") as kept:
                kept.writelines(map(self.scrubber.json_line, text_lines(file)))
        return run

    def _measure(self, run: Run, logs: list[JobLog], seconds: float) -> None:
        for log in logs:
            self.scrubber.settings(log.sql_settings or {})
            run.settings = (run.settings or {}) | self.scrubber.settings(log.settings)
            run.counters = run.counters | {name: run.counters.get(name, 0) + n for name, n in log.counters.items()}
        run.input_records, run.output_records, run.output_bytes = (
            sum(int(log.successful_tasks()[name].sum()) for log in logs) or None
            for name in ("inputRecords", "outputRecords", "outputBytes")
        )
        local = all(setting(log.settings, "spark.master").startswith("local") for log in logs)
        run.traits = ["local"] * local + ["sql"] * any(log.sql_settings is not None for log in logs)
        run.core_seconds, run.gb_seconds = _reserved(logs, seconds)
        run.cores = max(int(log.executors.cores[log.executors.removed_ms.isna()].sum()) for log in logs) or None

    def default_space(self, baseline: Run) -> Space:
        return presets.spark_space(baseline, (baseline.settings or {}) | self.parsed.settings())

    def versions(self) -> dict[str, str]:
        return runtime.own_versions() if "SPARK_HOME" in self._environment else {}

    def start_value(self, knob: str, baseline: Run) -> Value:
        # Spark logs the Java options with its own added.
        logged = {} if knob.endswith("JavaOptions") else baseline.settings or {}
        value = setting(logged | self.parsed.settings(), knob)
        unit = bare_unit(knob)
        return with_unit(int(value) * unit, "size") if unit and value.isdecimal() else value or None

    def objection(self, knob: str, baseline: Run) -> str | None:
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


def _read_events(file: Path) -> JobLog | None:
    try:
        return read_events(whole_lines(file_chunks(file), file.name), file.name)
    except InputError:  # Stopped before its first event was written.
        return None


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


def _ineffective(asked: Mapping[str, str], logs: list[JobLog]) -> dict[str, str]:
    reasons = {}
    for log in logs:
        for name, value in asked.items():
            found = log.settings.get(name)
            if found is None:
                reasons[name] = "Spark ignores it"
            elif (
                not (value in found if name.endswith("JavaOptions") else value.strip() == found)
                and "(redacted)" not in found
            ):
                reasons[name] = f"the job sets it to {found}"
        reasons |= {name: f"the job sets it to {value}" for name, value in (log.sql_settings or {}).items()}
    return reasons


def _reserved(logs: list[JobLog], seconds: float) -> tuple[float, float]:
    """Core-seconds and GB-seconds: the driver's for the whole command, and each executor's while it lived."""
    first = logs[0]
    cores = dict(zip(first.executors.executor, first.executors.cores.fillna(1), strict=True)).get("driver", 1)
    core_seconds, gb_seconds = cores * seconds, container_bytes(first.settings, "driver") / GIB * seconds
    for log in logs:
        executors = log.executors[log.executors.executor != "driver"]
        end_ms = (log.started_ms or 0) + round((log.seconds or seconds) * 1000)
        lives = (executors.removed_ms.fillna(end_ms) - executors.added_ms) / 1000
        core_seconds += (lives * executors.cores).sum()
        gb_seconds += lives.sum() * container_bytes(log.settings, "executor") / GIB
    return float(core_seconds), float(gb_seconds)
