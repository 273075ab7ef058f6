"""What one run says about where to search next: its findings, and leads too slight or unsure to report."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from toolkit.classify.finding import HEALTHY_GC
from toolkit.classify.gunther import gunther_class, rules_out
from toolkit.classify.mapreduce_findings import EXTRA_PASS_SHARE, buffer_mb
from toolkit.classify.spark_remedies import PARTITIONS, SPLIT
from toolkit.engines.presets import MAP_COMPRESSION, MAP_SLOTS, OUTPUT_COMPRESSION, REDUCE_SLOTS, REDUCES, SORT_MB
from toolkit.engines.run import Run, Stage
from toolkit.knob import Value, as_text, from_text
from toolkit.logs.configs import modern_name
from toolkit.space import Config
from toolkit.units import MIB, quantity, with_unit

# Rough rates for one core. They only have to be near: the search learns how far to trust each piece of advice.
ZLIB_BYTES_PER_SECOND, LZ4_BYTES_PER_SECOND, ZEROED_MB_PER_SECOND = 25 * MIB, 300 * MIB, 2000
TASK_START_SECONDS, CONTENTION = 0.05, 0.03
TASK_BYTES = 128 * MIB


class Advice(NamedTuple):
    """Setting `knob` to `value` may save `share` of the run's value.

    A negative share is a likely loss, and 0 says that the knob is unlikely to matter.
    """

    knob: str
    value: Value
    share: float


def _amount(config: Config, knob: str, default: float) -> float:
    value = config.get(knob)
    found = quantity(from_text(value) if isinstance(value, str) else value)
    return found[0] if found else default


def _is_on(value: Value) -> bool:
    return as_text(value) == "true"


def _slots(knob: str, stages: list[Stage], config: Config, cores: int, seconds: float) -> Iterator[Advice]:
    slots = _amount(config, knob, 1)
    if slots > cores:
        yield Advice(knob, cores, CONTENTION)
    elif saved := sum(stage.seconds * max(0, 1 - slots / min(cores, stage.tasks)) for stage in stages):
        yield Advice(knob, cores, saved / seconds)


def _compression(knob: str, raw_bytes: float, config: Config, seconds: float) -> Iterator[Advice]:
    """With no network to spare, compression only costs."""
    quick = any(name in str(config.get(f"{knob}.codec")) for name in ("Lz4", "Snappy"))
    share = raw_bytes / (LZ4_BYTES_PER_SECOND if quick else ZLIB_BYTES_PER_SECOND) / seconds
    yield Advice(knob, False, share) if _is_on(config.get(knob)) else Advice(knob, True, -share)


def _mapreduce(run: Run, config: Config, cores: int, seconds: float) -> Iterator[Advice]:
    """Only the local runner's log has each task's time."""
    maps, reduces = ([stage for stage in run.stages if stage.name == name] for name in ("map", "reduce"))
    counters, map_count = run.counters, sum(stage.tasks for stage in maps)
    output, records = counters.get("MAP_OUTPUT_BYTES", 0), counters.get("MAP_OUTPUT_RECORDS", 0)
    yield from _slots(MAP_SLOTS, maps, config, cores, seconds)
    yield from _slots(REDUCE_SLOTS, reduces, config, cores, seconds)
    for stage in reduces[:1]:
        if stage.tasks > cores:
            yield Advice(REDUCES, cores, len(reduces) * (stage.tasks - cores) * TASK_START_SECONDS / seconds)
        elif stage.tasks < cores:  # It takes both knobs, so each is credited with half.
            share = sum(stage.seconds for stage in reduces) * (1 - stage.tasks / cores) / seconds / 2
            yield from (Advice(REDUCES, cores, share), Advice(REDUCE_SLOTS, cores, share))
    if map_count and records:
        needed, held = buffer_mb(output, records, map_count), _amount(config, SORT_MB, 100)
        spilling = EXTRA_PASS_SHARE * sum(stage.seconds for stage in maps)
        saved = spilling if held < needed else map_count * (held - needed) / ZEROED_MB_PER_SECOND
        yield Advice(SORT_MB, needed, saved / seconds)
    compressed = _is_on(config.get(OUTPUT_COMPRESSION))
    yield from _compression(OUTPUT_COMPRESSION, (run.output_bytes or 0) * (3 if compressed else 1), config, seconds)
    combined = counters.get("REDUCE_INPUT_RECORDS", 0) / (records or 1)
    yield from _compression(MAP_COMPRESSION, output * combined, config, seconds)


def _spark(run: Run, config: Config, cores: int, seconds: float) -> Iterator[Advice]:
    if shuffles := [stage for stage in run.stages if stage.shuffle_bytes]:
        wanted = max(2 * cores, math.ceil(max(stage.shuffle_bytes or 0 for stage in shuffles) / TASK_BYTES))
        for knob in config.keys() & {PARTITIONS, "spark.default.parallelism"}:
            if (count := _amount(config, knob, wanted)) < cores:
                yield Advice(knob, wanted, sum(stage.seconds for stage in shuffles) * (1 - count / cores) / seconds)
            elif count > 2 * wanted:  # Each map task writes a block for each partition, merged later or not.
                writing = run.counters.get("shuffleWriteTime", 0) / 1e9 * (1 - wanted / count)
                yield Advice(knob, wanted, (writing + _surplus(shuffles, wanted)) / cores / seconds)
    if surplus := _surplus([stage for stage in run.stages if stage.input_bytes and not stage.shuffle_bytes], 2 * cores):
        yield Advice(SPLIT, with_unit(TASK_BYTES, "size"), surplus / cores / seconds)
    paused = (run.counters.get("jvmGcTime", 0) - HEALTHY_GC * run.counters.get("executorRunTime", 0)) / 1000
    heap = "spark.driver.memory" if "local" in run.traits else "spark.executor.memory"
    if paused > HEALTHY_GC * seconds and (size := _amount(config, heap, 0)):
        yield Advice(heap, with_unit(2 * size, "size"), paused / cores / seconds / 2)


def _surplus(stages: list[Stage], enough: int) -> float:
    """The task time that goes into starting more tasks than are of use."""
    return sum(max(0, stage.tasks - enough) * min(stage.task_seconds[0], TASK_START_SECONDS) for stage in stages)


def advise(run: Run, config: Config, *, for_cost: bool = False) -> list[Advice]:
    """For the knobs of `config`, which is what ran. A finding overrules a lead for the same knob."""
    names = {modern_name(name): name for name in config}
    modern = {name: config[given] for name, given in names.items()}
    leads: list[Advice] = []
    if run.status == "succeeded" and run.seconds and run.cores and run.stages:
        rules = _spark if "executorRunTime" in run.counters else _mapreduce
        # More cores or memory may save time and still cost more.
        leads = [] if for_cost else [lead for lead in rules(run, modern, run.cores, run.seconds) if lead.share]
    if run.status == "succeeded" and run.counters:
        kind = gunther_class(run.counters)
        # Compression that is on shrinks the very bytes by which the class would rule it out.
        leads += [Advice(name, v, 0) for name, v in modern.items() if rules_out(kind, name) and not _is_on(v)]
    found = [
        Advice(knob, finding.settings[knob], share / len(knobs))
        for finding in run.findings
        if (share := finding.share + finding.cost_share * for_cost)
        if (knobs := [knob for knob in finding.settings if knob in names])
        for knob in knobs
    ]
    leads = [lead for lead in leads if lead.knob in names.keys() - {advice.knob for advice in found}]
    return [advice._replace(knob=names[advice.knob]) for advice in found + leads]
