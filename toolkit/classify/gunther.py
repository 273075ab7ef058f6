"""Gunther's two measures of a job, its four classes, and the knobs that each rules out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from toolkit.engines import presets
from toolkit.logs.configs import modern_name

THRESHOLD = 0.5
_CLASSES = {(True, True): "C1", (True, False): "C2", (False, False): "C3", (False, True): "C4"}
_NEED_M1 = {
    "mapreduce": (presets.SORT_MB, presets.MAP_COMPRESSION, presets.REDUCES),
    # Not the partition count: the smaller the shuffle, the more Spark's 200 empty tasks cost.
    "spark": ("spark.shuffle.compress", "spark.shuffle.spill.compress", "spark.shuffle.file.buffer"),
}
_NEED_M2 = {"mapreduce": (presets.OUTPUT_COMPRESSION,), "spark": ("spark.sql.parquet.compression.codec",)}


@dataclass(frozen=True)
class Classification:
    """m1 is the weight of the shuffle, and m2 that of the output. None: the counters do not say."""

    m1: float | None
    m2: float | None
    name: str | None
    ruled_out: tuple[str, ...]


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def file_bytes(counters: Mapping[str, int], direction: str) -> int | None:
    """A MapReduce job's bytes "READ" or "WRITTEN". FILE holds spills too, so it counts only through the formats."""
    others = [n for name, n in counters.items() if re.fullmatch(rf"(?!FILE_)[A-Z\d]+_BYTES_{direction}", name)]
    return sum(others) if others else counters.get(f"BYTES_{direction}")


def _mapreduce(counters: Mapping[str, int]) -> tuple[float | None, float | None]:
    spilled, mapped = counters.get("SPILLED_RECORDS"), counters.get("MAP_INPUT_RECORDS")
    # A map-only job has no reduce counters, but it spills nothing either.
    reduced = counters.get("REDUCE_INPUT_RECORDS", None if spilled else 0)
    records = None if mapped is None or reduced is None else mapped + reduced
    return _ratio(spilled, records), _ratio(file_bytes(counters, "WRITTEN"), file_bytes(counters, "READ"))


def _spark(counters: Mapping[str, int]) -> tuple[float | None, float | None]:
    """Hadoop counts a shuffled record as spilled on both sides. So do we, with bytes, and a sort is near 1 in both."""
    read, fetched = counters["inputBytes"], counters["shuffleReadBytes"]
    on_disk = counters["shuffleWriteBytes"] + fetched + counters.get("diskBytesSpilled", 0)
    return _ratio(on_disk, read + fetched), _ratio(counters["outputBytes"], read)


def class_name(m1: float, m2: float, thresholds: tuple[float, float]) -> str:
    return _CLASSES[m1 >= thresholds[0], m2 >= thresholds[1]]


def gunther_class(
    counters: Mapping[str, int], thresholds: tuple[float, float] = (THRESHOLD, THRESHOLD)
) -> Classification:
    engine = "spark" if "inputBytes" in counters else "mapreduce"
    m1, m2 = _spark(counters) if engine == "spark" else _mapreduce(counters)
    low1, low2 = (m is not None and m < threshold for m, threshold in zip((m1, m2), thresholds, strict=True))
    name = None if m1 is None or m2 is None else class_name(m1, m2, thresholds)
    return Classification(m1, m2, name, _NEED_M1[engine] * low1 + _NEED_M2[engine] * low2)


def rules_out(kind: Classification, knob: str) -> bool:
    """A codec goes with its compression."""
    return knob in kind.ruled_out or modern_name(knob).removesuffix(".codec") in kind.ruled_out


def clustered_threshold(measures: Iterable[float | None]) -> float:
    """The middle of the gap between the two groups that Ward's method finds; THRESHOLD if there are not two."""
    from scipy.cluster.hierarchy import fcluster, ward

    values = np.array([m for m in measures if m is not None and np.isfinite(m)])
    if len(values) < 4:
        return THRESHOLD
    # Past 1 a measure is simply high: a job that writes 100 times its input must not be a group of its own.
    first = fcluster(ward(values.clip(max=1)[:, None]), 2, "maxclust") == 1
    if first.all():
        return THRESHOLD
    low, high = sorted((values[first].clip(max=1), values[~first].clip(max=1)), key=np.mean)
    apart = high.min() - low.max() > 0.1 and high.mean() > 2 * low.mean()
    return float(low.max() + high.min()) / 2 if apart else THRESHOLD
