"""What a worker's /proc and /sys say at one moment."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from toolkit.arrays import Floats
from toolkit.nodes.node import Files
from toolkit.nodes.usage import NodeUsage
from toolkit.units import KIB

PATTERNS = ("/proc/stat", "/proc/meminfo", "/proc/net/dev", "/sys/block/*/stat")
_DISK = re.compile(r"/sys/block/(?!loop|ram|zram|dm-|md)[^/]+/stat")  # A volume would count its disk's bytes again.
_SECTOR_BYTES = 512


class Sample(NamedTuple):
    cores: int
    memory_bytes: int  # In use. All that follows counts up.
    busy_ticks: int
    ticks: int
    read_bytes: int
    written_bytes: int
    received_bytes: int
    sent_bytes: int

    @classmethod
    def of(cls, files: Files) -> Self:
        user, nice, system, idle, waiting, irq, soft, stolen = map(int, files["/proc/stat"][0].split()[1:9])
        memory = {line.split(":")[0]: int(line.split()[1]) * KIB for line in files["/proc/meminfo"]}
        disks = [lines[0].split() for file, lines in files.items() if _DISK.fullmatch(file)]
        links = [line.replace(":", " ").split() for line in files["/proc/net/dev"][2:]]
        return cls(
            sum(bool(re.match(r"cpu\d", line)) for line in files["/proc/stat"]),
            memory["MemTotal"] - memory["MemAvailable"],
            busy := user + nice + system + irq + soft,
            busy + idle + waiting + stolen,
            *(sum(int(disk[column]) for disk in disks) * _SECTOR_BYTES for column in (2, 6)),
            *(sum(int(link[column]) for link in links if link[0] != "lo") for column in (1, 9)),
        )


def busy_shares(samples: Sequence[Sequence[Sample]]) -> Floats:
    """For each period between two moments, and each worker."""
    ticks = np.diff(np.array(samples, float)[:, :, 2:4], axis=0)
    return np.asarray((ticks[..., 0] / ticks[..., 1].clip(1)).clip(0, 1))


def summed(times: Floats, samples: Sequence[Sequence[Sample]], edges: Floats) -> NodeUsage:
    """Over all workers, between the first and last of `edges`."""
    table, cores = np.array(samples, float), np.array([sample.cores for sample in samples[0]])
    busy = np.cumulative_sum(busy_shares(samples) @ cores / cores.sum() * np.diff(times), include_initial=True)
    totals = table.sum(axis=1).T
    read, written, received, sent = (max(0, round(np.diff(np.interp(edges[[0, -1]], times, t))[0])) for t in totals[4:])
    inside = np.concatenate([edges, times[(times > edges[0]) & (times < edges[-1])]])
    return NodeUsage(
        cpu=(np.diff(np.interp(edges, times, busy)) / np.diff(edges)).round(3).tolist(),
        peak_memory_bytes=round(np.interp(inside, times, totals[1]).max()),
        read_bytes=read,
        written_bytes=written,
        received_bytes=received,
        sent_bytes=sent,
    )
