"""What a MapReduce job's logs say of its run."""

from collections import Counter
from collections.abc import Mapping

from toolkit.engines import runtime
from toolkit.engines.presets import MAP_MB, MAP_SLOTS, REDUCE_MB, REDUCE_SLOTS, REDUCES
from toolkit.engines.run import Run
from toolkit.logs.job_log import JobLog
from toolkit.nodes import local
from toolkit.units import GIB, MIB, max_heap_bytes

_PEAKS = {MAP_MB: "MAP_PHYSICAL_MEMORY_BYTES_MAX", REDUCE_MB: "REDUCE_PHYSICAL_MEMORY_BYTES_MAX"}


def heap_bytes() -> float:
    """The local runner's one heap. A JVM takes a quarter of the memory unless it is told otherwise."""
    return max_heap_bytes(" ".join(runtime.hadoop_java_options())) or local.memory_bytes() / 4


def ineffective(asked: Mapping[str, str], jobs: list[JobLog]) -> dict[str, str]:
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


def finished(job: JobLog) -> bool:
    """`waitForCompletion(false)` prints no last word, but the local runner's tasks do."""
    if job.status == "succeeded" or job.tasks.empty:
        return job.status == "succeeded"
    done = Counter(job.successful_tasks().stage)
    return done[1] == _reducers(job) and str(done[0]) == job.settings.get("mapreduce.job.maps")


def measure(run: Run, jobs: list[JobLog], seconds: float) -> None:
    totals: Counter[str] = Counter()
    for job in jobs:
        totals.update(job.counters)
    run.counters = dict(totals)
    run.input_records, run.output_bytes = totals["MAP_INPUT_RECORDS"] or None, totals["BYTES_WRITTEN"] or None
    peaks = {name: max(job.counters.get(counter, 0) for job in jobs) for name, counter in _PEAKS.items()}
    run.peak_bytes = {name: peak for name, peak in peaks.items() if peak}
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
        run.core_seconds, run.gb_seconds = min(slots, run.cores) * seconds, heap_bytes() / GIB * seconds
    elif "VCORES_MILLIS_MAPS" in totals:
        run.core_seconds = (totals["VCORES_MILLIS_MAPS"] + totals["VCORES_MILLIS_REDUCES"]) / 1000
        run.gb_seconds = (totals["MB_MILLIS_MAPS"] + totals["MB_MILLIS_REDUCES"]) * MIB / GIB / 1000
