"""The A+ Tuning paper's features of an application, from one run of ours or from dstat and perf."""

import math
from pathlib import Path

import msgspec
import pandas as pd

from toolkit.errors import InputError
from toolkit.logs.dstat import read_dstat
from toolkit.logs.perf import read_perf
from toolkit.nodes.usage import Usage
from toolkit.shipped import DATA

PROFILES = DATA / "profiles/profiles.jsonl"
# `cpu` is the share of the cores in user mode: the kernel's time for moving bytes is no computing.
FEATURES = (
    "cpu",
    "memory_bytes",
    "read_bytes_per_second",
    "written_bytes_per_second",
    "cycles_per_second",
    "ipc",
    "llc_mpki",
)


class RecordedProfile(msgspec.Struct, omit_defaults=True):
    name: str
    usage: Usage
    built_as: str | None = None  # The class that a program was written to have.


def profile(usage: Usage) -> pd.Series[float]:
    """`cores`, and the FEATURES. What was not measured is NaN."""
    totals = (usage.read_bytes, usage.written_bytes, usage.cycles)
    rates = [None if total is None else total / usage.seconds for total in totals]
    cpu = min(1, usage.user_seconds / usage.seconds / usage.cores)
    figures = [usage.cores, cpu, usage.peak_memory_bytes, *rates, usage.ipc, usage.llc_mpki]
    return pd.Series(figures, ["cores", *FEATURES], float)


def read_profile(dstat: str | Path, *, cores: int, perf: str | Path | None = None) -> pd.Series[float]:
    """Of one machine with so many `cores`, from the last run in each file. The footprint is the memory's peak rise."""
    if cores < 1:
        raise InputError(f"A machine has 1 core or more, not {cores}.")
    samples = read_dstat(dstat)[-1]
    figures = {
        "cores": cores,
        **samples.mean(),
        "cpu": samples.user.mean(),
        "memory_bytes": samples.memory_bytes.max() - samples.memory_bytes.min(),
    }
    if perf:
        counted = read_perf(perf)[-1]
        cycles = counted.counts.get("cycles", math.nan) / (counted.seconds or math.nan)
        figures |= {"cycles_per_second": cycles, "ipc": counted.ipc, "llc_mpki": counted.llc_mpki}
    return pd.Series(figures).reindex(["cores", *FEATURES]).astype(float)


def known_profiles() -> pd.DataFrame:
    """The profiles that come with tunebook, by name, with `built_as` for the programs written to have a class."""
    lines = msgspec.json.Decoder(RecordedProfile).decode_lines(PROFILES.read_bytes())
    table = pd.DataFrame([profile(line.usage) for line in lines], [line.name for line in lines])
    return table.assign(built_as=pd.Series([line.built_as for line in lines], table.index, object))
