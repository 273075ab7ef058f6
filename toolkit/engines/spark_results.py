"""What a Spark job's event logs say of its run."""

import re
from collections.abc import Iterable, Mapping

from toolkit.engines.run import Run
from toolkit.logs.job_log import JobLog
from toolkit.logs.secrets import Scrubber
from toolkit.logs.spark_settings import container_bytes, setting
from toolkit.units import GIB

_ID = re.compile(r"\b(?:application_\d+_\d+|app-\d{14}-\d+|local-\d{13}|spark-[0-9a-f]{32})")


def application_ids(lines: Iterable[str]) -> set[str]:
    return {name for line in lines if " INFO " in line for name in _ID.findall(line)}


def last_attempts(logs: Iterable[JobLog]) -> list[JobLog]:
    return list({log.id: log for log in sorted(logs, key=lambda log: log.started_ms or 0)}.values())


def measure(run: Run, logs: list[JobLog], scrubber: Scrubber) -> None:
    for log in logs:
        scrubber.settings(log.sql_settings or {})
        run.settings = (run.settings or {}) | scrubber.settings(log.settings)
        run.counters = run.counters | {name: run.counters.get(name, 0) + n for name, n in log.counters.items()}
        peaks = log.executors.dropna(subset="peak_heap_bytes")
        for executor, peak in zip(peaks.executor, peaks.peak_heap_bytes, strict=True):
            name = f"spark.{'driver' if executor == 'driver' else 'executor'}.memory"
            run.peak_bytes = run.peak_bytes | {name: max(int(peak), run.peak_bytes.get(name, 0))}
    run.input_records, run.output_records, run.output_bytes = (
        sum(int(log.successful_tasks()[name].sum()) for log in logs) or None
        for name in ("inputRecords", "outputRecords", "outputBytes")
    )
    local = all(setting(log.settings, "spark.master").startswith("local") for log in logs)
    run.traits = ["local"] * local + ["sql"] * any(log.sql_settings is not None for log in logs)
    run.core_seconds, run.gb_seconds = _reserved(logs, run.seconds or 0)
    run.cores = max(int(log.executors.cores[log.executors.removed_ms.isna()].sum()) for log in logs) or None


def ineffective(asked: Mapping[str, str], logs: list[JobLog]) -> dict[str, str]:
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
