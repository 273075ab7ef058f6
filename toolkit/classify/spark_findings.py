"""What can be slow in a Spark application. Each rule yields at most one finding of a kind."""

import math
from collections.abc import Callable, Iterator

import pandas as pd

from toolkit.classify import spark_remedies as remedies
from toolkit.classify.finding import (
    CONTAINER_FULL,
    HEALTHY_GC,
    HEAP_FULL,
    NO_SETTING,
    SCAN_BYTES_PER_SECOND,
    failures,
    outliers,
)
from toolkit.classify.timeline import Timeline, level
from toolkit.engines.run import Finding
from toolkit.logs.spark_settings import is_local, setting, size
from toolkit.units import GIB, MIB, show_bytes, show_seconds

SPILL_BYTES_PER_SECOND = 250 * MIB  # Of data in memory, to write out and merge back.
TINY_TASK_SECONDS, SMALL_INPUT_BYTES = 0.2, 4 * MIB
START_UP_SECONDS, PLANNING_SECONDS = 12, 1.5
CLUSTER_START_UP_SECONDS = 30


def _worst(timeline: Timeline, savings: pd.Series[float]) -> tuple[pd.Series, float]:
    """The stage that gains most, and the share of the job's time that all of them gain."""
    return timeline.stages.loc[[savings.idxmax()]].iloc[0], savings.sum() / timeline.seconds


def _or_code(settings: dict[str, str], with_setting: str, without: str) -> tuple[str, dict[str, str]]:
    return (with_setting, settings) if settings else (f"{NO_SETTING} {without}", {})


def spill(timeline: Timeline) -> Iterator[Finding]:
    stages, job = timeline.stages, timeline.job
    savings = timeline.wall_of(stages.memoryBytesSpilled / SPILL_BYTES_PER_SECOND).clip(upper=stages.wall / 2)
    if savings.any():
        stage, share = _worst(timeline, savings)
        evidence = (
            f"Tasks spilled {show_bytes(stages.memoryBytesSpilled.sum())} from memory"
            f" ({show_bytes(stages.diskBytesSpilled.sum())} on disk), most of it in stage {stage.stage}."
        )
        # Aim at half of what one task can hold.
        cores = job.executors.cores.fillna(1).max() if len(job.executors) else 1
        room = max(MIB, remedies.heap_bytes(job.settings) - 300 * MIB) * 0.6 / cores / 2
        wanted = max(2 * stage["count"], math.ceil(stage.memoryBytesSpilled / room))
        if smaller := remedies.task_count(job, stage, wanted):
            yield Finding("spill", evidence, "Give each task less data.", smaller, share)
        else:
            remedy = _or_code(remedies.more_heap(job), "Give each task more memory.", "use more partitions.")
            yield Finding("spill", evidence, *remedy, share)


def garbage_collection(timeline: Timeline) -> Iterator[Finding]:
    stages = timeline.stages
    paused, running = stages.jvmGcTime.sum(), stages.executorRunTime.sum()
    if paused > 0.1 * running:
        _, share = _worst(timeline, timeline.wall_of((stages.jvmGcTime - HEALTHY_GC * stages.executorRunTime) / 1000))
        remedy = _or_code(remedies.more_heap(timeline.job), "Give each task more heap.", "keep fewer objects alive.")
        yield Finding("garbage collection", f"Tasks spent {paused / running:.0%} of their time in it.", *remedy, share)


def skew(timeline: Timeline) -> Iterator[Finding]:
    job, found = timeline.job, list(outliers(timeline))
    for heavy in (True, False):
        if alike := [outlier for outlier in found if outlier.heavy == heavy]:
            worst = max(alike, key=lambda outlier: outlier.seconds)
            share = sum(outlier.seconds for outlier in alike) / timeline.seconds
            if heavy:
                advice = f"{NO_SETTING} spread the heavy key or file, by salting it or by handling it apart."
                yield Finding("skew", worst.evidence, advice, {}, share)
                continue
            may_speculate = not is_local(job.settings) and setting(job.settings, "spark.speculation") != "true"
            remedy = _or_code(
                {"spark.speculation": "true"} if may_speculate else {},
                "Run slow tasks a second time elsewhere, if the job's tasks are safe to run twice.",
                "find the records or the machine that hold this task up.",
            )
            yield Finding("stragglers", worst.evidence, *remedy, share)


def _small_inputs(timeline: Timeline) -> pd.Series[bool]:
    stages = timeline.stages
    splits_are_large = (size(remedies.effective(timeline.job), remedies.SPLIT) or 0) > 4 * SMALL_INPUT_BYTES
    each = stages.inputBytes.fillna(0) / stages["count"]
    small = (each > 0) & (each < SMALL_INPUT_BYTES) & ~stages.cached.eq(True) & (stages["count"] > 4 * stages.slots)
    # Tasks that compute for long over a small input are not held up by their files.
    return small & (stages.typical < 10 * TINY_TASK_SECONDS) & splits_are_large


def small_files(timeline: Timeline) -> Iterator[Finding]:
    stages = timeline.stages
    savings = timeline.wall_of(stages.busy - stages.inputBytes / SCAN_BYTES_PER_SECOND) * _small_inputs(timeline)
    if savings.any():
        stage, share = _worst(timeline, savings.astype(float))
        evidence = f"Stage {stage.stage} ran {stage['count']:,} tasks to read {show_bytes(stage.inputBytes)}."
        yield Finding("small files", evidence, f"{NO_SETTING} write the input as fewer, larger files.", {}, share)


def tiny_tasks(timeline: Timeline) -> Iterator[Finding]:
    stages = timeline.stages
    tiny = (stages["count"] > 8 * stages.slots) & (stages.typical < TINY_TASK_SECONDS) & ~_small_inputs(timeline)
    # The quicker tasks do next to nothing, so their time is what any task costs.
    savings = timeline.wall_of((stages["count"] - 2 * stages.slots) * stages.quick) * tiny
    if savings.any():
        stage, share = _worst(timeline, savings.astype(float))
        evidence = (
            f"{stages['count'][tiny].sum():,} tasks did next to nothing: stage {stage.stage} ran {stage['count']:,}"
            f" in {stage.slots:.0f} slots, with a median of {1000 * stage.typical:.0f} ms."
        )
        # The setting is shared: leave the largest shuffle enough tasks for 128 MB each.
        wanted = int(max(2 * stage.slots, stages.shuffleReadBytes.fillna(0).max() / (128 * MIB)))
        fewer = remedies.task_count(timeline.job, stage, wanted) if wanted < stage["count"] else {}
        remedy = _or_code(fewer, "Use fewer, larger tasks.", "coalesce to fewer partitions.")
        yield Finding("tiny tasks", evidence, *remedy, share)


def few_tasks(timeline: Timeline) -> Iterator[Finding]:
    stages = timeline.stages
    # The first seconds of a short stage are code generation and warm-up, which no core shares.
    few = stages["tasks"].fillna(stages["count"]) < stages.slots
    savings = ((stages.wall - PLANNING_SECONDS).clip(lower=0) * (1 - stages.used) * few).astype(float)
    if savings.any():
        stage, share = _worst(timeline, savings)
        evidence = (
            f"Stage {stage.stage} used {stage['count']:,} of {stage.slots:.0f} slots for {show_seconds(stage.wall)}."
        )
        more = remedies.task_count(timeline.job, stage, int(2 * stage.slots))
        remedy = _or_code(more, "Use more tasks.", "repartition, drop a coalesce, or use input that can be split.")
        yield Finding("too few tasks", evidence, *remedy, share)


def idle_cores(timeline: Timeline) -> Iterator[Finding]:
    stages, job, cpus = timeline.stages, timeline.job, timeline.task_cpus
    if cpus > 1 and (waves := stages[stages["count"] > stages.slots]).size:
        evidence = f"Each task holds {cpus} cores, while other tasks wait."
        advice = "Let a task take one core, unless it starts threads of its own or needs the memory."
        share = waves.wall.sum() * (1 - 1 / cpus) / timeline.seconds
        yield Finding("idle cores", evidence, advice, {"spark.task.cpus": "1"}, share)
        return
    held, needed = timeline.cores[1].max(), cpus * level(timeline.tasks.start, timeline.tasks.end)[1].max()
    fixed_size = setting(job.settings, "spark.dynamicAllocation.enabled") != "true"
    if needed <= held / 2 and fixed_size and job.status == "succeeded":
        master, each = setting(job.settings, "spark.master"), job.executors.cores.max()
        count = math.ceil(needed / each)
        if is_local(job.settings):
            fewer = {"spark.master": f"local[{needed:.0f}]"}
        elif master.startswith(("yarn", "k8s")):
            fewer = {"spark.executor.instances": str(count)}
        else:
            fewer = {"spark.cores.max": str(count * each)}
        if is_local(job.settings) or count * each < held:
            evidence = f"The job held {held:.0f} cores, and never used more than {needed:.0f}."
            yield Finding("idle cores", evidence, "Ask for fewer.", fewer, cost_share=1 - needed / held)


def unused_memory(timeline: Timeline) -> Iterator[Finding]:
    job = timeline.job
    workers = job.executors[job.executors.executor.isin(timeline.tasks.executor.unique())]
    heap, peak = remedies.heap_bytes(job.settings), workers.peak_heap_bytes.max()
    whole_story = job.status == "succeeded" and not job.counters.get("diskBytesSpilled")
    if whole_story and pd.notna(peak) and (enough := max(GIB, math.ceil(1.5 * peak / GIB) * GIB)) <= heap / 2:
        evidence = f"The heap is {show_bytes(heap)}, and its highest sampled use was {show_bytes(peak)}."
        smaller = {remedies.heap_key(job.settings): remedies.megabytes(enough)}
        yield Finding("unused memory", evidence, "Ask for less.", smaller, cost_share=1 - enough / heap)


def shuffle_wait(timeline: Timeline) -> Iterator[Finding]:
    stages, settings = timeline.stages, timeline.job.settings
    if (savings := timeline.wall_of(stages.shuffleFetchWaitTime / 1000)).any():
        stage, share = _worst(timeline, savings)
        waited = show_seconds(stages.shuffleFetchWaitTime.sum() / 1000)
        evidence = f"Tasks waited {waited} for shuffle data, most in stage {stage.stage}."
        deeper = (size(settings, "spark.reducer.maxSizeInFlight") or 0) < 96 * MIB
        remedy = _or_code(
            {"spark.reducer.maxSizeInFlight": "96m"} if deeper else {},
            "Fetch more at a time.",
            "filter or aggregate before the shuffle.",
        )
        yield Finding("shuffle wait", evidence, *remedy, share)


def retries(timeline: Timeline) -> Iterator[Finding]:
    if not (found := failures(timeline)):
        return
    share, evidence, errors = found
    if CONTAINER_FULL.search(errors):
        moved = remedies.more_overhead(timeline.job.settings)
        remedy = _or_code(moved, "Leave more of the container outside the heap.", "use less memory outside the heap.")
        yield Finding("out of memory", evidence, *remedy, share)
    elif HEAP_FULL.search(errors):
        remedy = _or_code(remedies.more_heap(timeline.job), "Give each task more heap.", "use smaller partitions.")
        yield Finding("out of memory", evidence, *remedy, share)
    else:
        yield Finding("retries", evidence, f"{NO_SETTING} fix the cause of the error, or the machine.", {}, share)


def driver(timeline: Timeline) -> Iterator[Finding]:
    gaps = timeline.gaps()
    start_up = START_UP_SECONDS if is_local(timeline.job.settings) else CLUSTER_START_UP_SECONDS
    if excess := max(0, gaps[0] - start_up) + (gaps[1:] - PLANNING_SECONDS).clip(0).sum():
        evidence = (
            f"No task ran for {show_seconds(gaps.sum())}; the longest such stretch was {show_seconds(gaps.max())}."
        )
        advice = f"{NO_SETTING} look for loops, collect(), file listing or waiting in the driver."
        yield Finding("driver", evidence, advice, {}, excess / timeline.seconds)


STAGE_RULES: list[Callable[[Timeline], Iterator[Finding]]] = [
    *(spill, garbage_collection, skew, small_files, tiny_tasks, few_tasks, idle_cores, unused_memory, shuffle_wait)
]


def findings(timeline: Timeline) -> Iterator[Finding]:
    for rule in [retries, driver, *(STAGE_RULES if timeline.stages.executorRunTime.count() else ())]:
        yield from rule(timeline)
