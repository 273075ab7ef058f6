"""What can be slow in a MapReduce job. Counters alone show some of it; tasks show the rest."""

import math
import re
from collections.abc import Iterator

from toolkit.classify.finding import (
    CONTAINER_FULL,
    HEALTHY_GC,
    HEAP_FULL,
    NO_SETTING,
    SCAN_BYTES_PER_SECOND,
    failures,
    outliers,
)
from toolkit.classify.gunther import file_bytes
from toolkit.classify.timeline import Timeline
from toolkit.engines.presets import REDUCE_SLOTS, REDUCES, SORT_MB
from toolkit.engines.run import Finding
from toolkit.units import MIB, counted, show_bytes, show_seconds, size_bytes

MAX_CONTAINER_MB, MAX_SORT_MB = 8192, 2047  # YARN's default limit, and Hadoop's fixed one.
HEAP_SHARE = 0.8
EXTRA_PASS_SHARE = 0.3  # Of the map time, for writing and merging every record once more.


class Phase:
    """The maps or the reduces: from the tasks where the log has them, else from the job's counters."""

    def __init__(self, timeline: Timeline, name: str) -> None:
        job, plural = timeline.job, f"{name.upper()}S"
        self.name, self.job, self.local = name, job, str(job.id).startswith("job_local")
        self.tasks = timeline.tasks[
            (timeline.tasks.stage == (name == "reduce")) & (timeline.tasks.outcome == "succeeded")
        ]
        self.count = len(self.tasks) or job.counters.get(f"TOTAL_LAUNCHED_{plural}", 0)
        millis = {
            p: job.counters.get(f"MILLIS_{p}") or job.counters.get(f"SLOTS_MILLIS_{p}", 0) for p in ("MAPS", "REDUCES")
        }
        self.busy = self.tasks.seconds.sum() or millis[plural] / 1000
        if len(self.tasks):
            self.share = timeline.stages.wall[timeline.stages["name"] == name].sum() / timeline.seconds
        else:
            self.share = millis[plural] / (sum(millis.values()) or 1)
        asked = job.settings.get(f"mapreduce.{name}.memory.mb", "")
        held = job.counters.get(f"MB_MILLIS_{plural}", 0) // (job.counters.get(f"MILLIS_{plural}") or 1)
        self.container_mb = held or (int(asked) if asked.isdecimal() else 1024)
        options = job.settings.get(f"mapreduce.{name}.java.opts") or job.settings.get("mapred.child.java.opts", "")
        limits = re.findall(r"-Xmx(\w+)", options)
        self.other_options = re.sub(r"-Xm[xs]\w+", "", options).split()
        self.heap_mb = (size_bytes(limits[-1]) or 0) / MIB if limits else None

    def total(self, counter: str) -> int | None:
        return int(self.tasks[counter].sum()) if counter in self.tasks and self.tasks[counter].count() else None

    def sized(self, container_mb: float, heap_mb: float | None = None) -> dict[str, str]:
        """A container and a heap that fits it. Empty past what a cluster surely grants."""
        rounded = 512 * math.ceil(container_mb / 512)
        container = min(rounded, self.container_mb) if container_mb <= self.container_mb else rounded
        if self.local or container > max(MAX_CONTAINER_MB, self.container_mb):
            return {}
        heap = f"-Xmx{min(heap_mb or math.inf, HEAP_SHARE * container):.0f}m"
        options = " ".join([*self.other_options, heap])
        return {f"mapreduce.{self.name}.memory.mb": str(container), f"mapreduce.{self.name}.java.opts": options}

    def sort_mb(self) -> int:
        given = self.job.settings.get(SORT_MB, "")
        return int(given) if given.isdecimal() else 100


def buffer_mb(output_bytes: int, records: int, maps: int) -> int:
    """The sort buffer for one map's output: a record takes 16 bytes more, and a spill starts at 80% full."""
    return math.ceil(1.1 * (output_bytes + 16 * records) / maps / 0.8 / MIB)


def spill(maps: Phase) -> Iterator[Finding]:
    counters = maps.job.counters
    records, output = counters.get("MAP_OUTPUT_RECORDS"), counters.get("MAP_OUTPUT_BYTES")
    # Each record is written once by its map, and may be once more by its reduce. Only the rest is waste.
    kept = counters.get("REDUCE_INPUT_RECORDS", 0)
    spilled = maps.total("SPILLED_RECORDS") or counters.get("SPILLED_RECORDS", 0) - kept
    if not (records and output and kept and maps.count) or spilled < 1.2 * kept:
        return
    needed = buffer_mb(output, records, maps.count)
    evidence = f"The maps wrote {spilled / kept:.1f} times as many records to disk as they passed on."
    share = maps.share * min(0.6, EXTRA_PASS_SHARE * (spilled - kept) / records)
    roomy = maps.local or (maps.heap_mb or 0) >= 2 * needed
    memory = {} if roomy else maps.sized(max(maps.container_mb, 2 * needed / HEAP_SHARE))
    if needed <= (256 if maps.local else MAX_SORT_MB) and (roomy or memory):
        yield Finding("spill", evidence, "Sort a map's whole output in memory.", {SORT_MB: str(needed)} | memory, share)
    else:
        split = (file_bytes(counters, "READ") or 0) / maps.count * maps.sort_mb() / needed
        smaller = {"mapreduce.input.fileinputformat.split.maxsize": f"{max(MIB, split):.0f}"}
        yield Finding("spill", evidence, "Give each map less input.", smaller, share)


def _more_heap(phase: Phase) -> tuple[str, dict[str, str]]:
    if larger := phase.sized(2 * phase.container_mb):
        return f"Give each {phase.name} task more heap.", larger
    if phase.local:
        return "The local runner has one heap: raise -Xmx in HADOOP_CLIENT_OPTS.", {}
    return f"{NO_SETTING} keep fewer objects alive.", {}


def garbage_collection(maps: Phase, reduces: Phase) -> Iterator[Finding]:
    paused, busy = maps.job.counters.get("GC_TIME_MILLIS", 0) / 1000, maps.busy + reduces.busy
    if busy and paused > 0.1 * busy:
        worst = max(maps, reduces, key=lambda phase: phase.total("GC_TIME_MILLIS") or phase.busy)
        evidence = f"Tasks spent {paused / busy:.0%} of their time in it."
        share = (min(1, paused / busy) - HEALTHY_GC) * (maps.share + reduces.share)
        yield Finding("garbage collection", evidence, *_more_heap(worst), share)


def small_inputs(maps: Phase) -> Iterator[Finding]:
    read, limit = file_bytes(maps.job.counters, "READ"), "mapreduce.input.fileinputformat.split.maxsize"
    # A generator reads only its split's description, and a long task is not held up by its start.
    if not read or maps.count < 20 or not 1024 < read / maps.count < 8 * MIB or maps.busy / maps.count > 30:
        return
    evidence = f"{maps.count:,} maps read {show_bytes(read / maps.count)} each."
    share = maps.share * max(0, 1 - read / SCAN_BYTES_PER_SECOND / (maps.busy or math.inf))
    given = maps.job.settings.get(limit, "")
    if (given.isdecimal() and int(given) < 2 * read / maps.count) or maps.count > 2 * (
        maps.job.input_files or math.inf
    ):
        yield Finding("tiny tasks", evidence, "Use larger splits.", {limit: str(128 * MIB)}, share)
        return
    cure = "read with CombineFileInputFormat, or write the input as fewer, larger files."
    output, records = (maps.job.counters.get(f"MAP_OUTPUT_{name}") for name in ("BYTES", "RECORDS"))
    if output and records and (enough := max(10, 2 * buffer_mb(output, records, maps.count))) <= maps.sort_mb() / 2:
        advice = f"A smaller sort buffer makes each map quicker to start. For the rest, {cure}"
        yield Finding("small files", evidence, advice, {SORT_MB: str(enough)}, share)
    else:
        yield Finding("small files", evidence, f"{NO_SETTING} {cure}", {}, share)


def reduce_count(reduces: Phase) -> Iterator[Finding]:
    counters = reduces.job.counters
    if (shuffled := counters.get("REDUCE_SHUFFLE_BYTES")) is None or not reduces.count:
        return
    each, seconds = shuffled / reduces.count, reduces.busy / reduces.count
    evidence = f"{counted(reduces.count, 'reduce')} took {show_bytes(each)} and {show_seconds(seconds)} each."
    wanted = min(math.ceil(shuffled / (512 * MIB)), counters.get("REDUCE_INPUT_GROUPS", 1))
    if reduces.count >= 20 and each < MIB and seconds < 30:
        share = reduces.share * (1 - 1 / reduces.count) / 2
        yield Finding("tiny tasks", evidence, "Use fewer reduces.", {REDUCES: str(max(2, wanted))}, share)
    elif wanted >= 2 * reduces.count:
        more = {REDUCES: str(wanted)} | ({REDUCE_SLOTS: "2"} if reduces.local else {})
        advice = "Use more reduces, if the output may come in more files."
        yield Finding("too few tasks", evidence, advice, more, reduces.share * (1 - reduces.count / wanted))


def shuffle_wait(maps: Phase, reduces: Phase) -> Iterator[Finding]:
    if "shuffled_ms" not in reduces.tasks or maps.tasks.empty:
        return
    tasks, last_map = reduces.tasks, maps.tasks.finished_ms.max()
    copying = (tasks.shuffled_ms - tasks.launched_ms.clip(lower=last_map)).clip(lower=0).sum() / 1000
    compressed = maps.job.settings.get("mapreduce.map.output.compress") == "true"
    if copying > 0.3 * reduces.busy and maps.job.counters.get("REDUCE_SHUFFLE_BYTES", 0) > 256 * MIB:
        evidence = f"After the last map, the reduces spent {copying / reduces.busy:.0%} of their time copying."
        remedy = ("Compress the maps' output.", {"mapreduce.map.output.compress": "true"})
        remedy = (f"{NO_SETTING} add a combiner, or emit less.", {}) if compressed else remedy
        yield Finding("shuffle wait", evidence, *remedy, reduces.share * copying / reduces.busy / 2)


def unused_memory(phase: Phase) -> Iterator[Finding]:
    peak = phase.job.counters.get(f"{phase.name.upper()}_PHYSICAL_MEMORY_BYTES_MAX")
    if not peak and phase.total("PHYSICAL_MEMORY_BYTES"):
        peak = phase.tasks.PHYSICAL_MEMORY_BYTES.max()
    if peak and (enough := max(1024, 1.5 * peak / MIB, 2 * phase.sort_mb() / HEAP_SHARE)) <= phase.container_mb / 2:
        evidence = (
            f"Each {phase.name} task asked for {phase.container_mb:,} MB, and the peak use was {show_bytes(peak)}."
        )
        saving = phase.share * (1 - enough / phase.container_mb)
        yield Finding("unused memory", evidence, "Ask for less.", phase.sized(enough), cost_share=saving)


def retries(timeline: Timeline, maps: Phase, reduces: Phase) -> Iterator[Finding]:
    job, fix = timeline.job, f"{NO_SETTING} fix the cause of the error, or the machine."
    counts = {phase: job.counters.get(f"NUM_FAILED_{phase.name.upper()}S", 0) for phase in (maps, reduces)}
    if found := failures(timeline):
        share, evidence, errors = found
        phase = reduces if job.tasks.stage[job.tasks.outcome == "failed"].any() else maps
        if CONTAINER_FULL.search(errors) and (larger := phase.sized(1.5 * phase.container_mb, phase.heap_mb)):
            yield Finding("out of memory", evidence, "Leave more room outside the heap.", larger, share)
        elif HEAP_FULL.search(errors) or CONTAINER_FULL.search(errors):
            yield Finding("out of memory", evidence, *_more_heap(phase), share)
        else:
            yield Finding("retries", evidence, fix, {}, share)
    elif any(counts.values()):
        share = 1 if job.status == "failed" else sum(p.share * n / (p.count or n or 1) for p, n in counts.items())
        yield Finding("retries", f"{sum(counts.values()):,} task attempts failed.", fix, {}, share)


def skew(timeline: Timeline) -> Iterator[Finding]:
    for outlier in outliers(timeline):
        kind, advice = "stragglers", "find the records or the machine that hold this task up."
        if outlier.heavy:
            kind, advice = "skew", "spread the heavy key or file, or add a combiner."
        yield Finding(kind, outlier.evidence, f"{NO_SETTING} {advice}", {}, outlier.seconds / timeline.seconds)


def findings(timeline: Timeline) -> Iterator[Finding]:
    maps, reduces = Phase(timeline, "map"), Phase(timeline, "reduce")
    yield from retries(timeline, maps, reduces)
    yield from spill(maps)
    yield from garbage_collection(maps, reduces)
    yield from skew(timeline)
    yield from small_inputs(maps)
    yield from reduce_count(reduces)
    yield from shuffle_wait(maps, reduces)
    yield from unused_memory(maps)
    yield from unused_memory(reduces)
