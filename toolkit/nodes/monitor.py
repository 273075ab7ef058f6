"""Starts a command, and samples its process tree and the machine until it ends."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from toolkit.logs.perf import PerfRun
from toolkit.nodes import counters, local
from toolkit.nodes.usage import NodeUsage, Usage

MIN_PERIOD_SECONDS, MAX_STEPS = 0.2, 60
CORE_SHARE = 0.005  # A machine with many processes is sampled less often, so that sampling takes no more than this.
_FREE_SECONDS = 0.02  # Of sampling, beyond that share. Else one slow sample could be a short command's last.
_BLOCK_BYTES = 512


class _Sample(NamedTuple):
    at: float
    cpu_seconds: float
    node_cpu_seconds: float


def node_cpu_seconds() -> float:
    """For each core, since the machine started."""
    spent = psutil.cpu_times()
    return float(spent.user + spent.nice + spent.system + spent.irq + spent.softirq) / (os.cpu_count() or 1)


def _node_traffic() -> list[int]:
    """Bytes read, written, received and sent. A partition or a volume would count its disk's bytes again."""
    disks = [
        d for name, d in psutil.disk_io_counters(perdisk=True).items() if Path("/sys/block", name, "device").exists()
    ]
    links = [link for name, link in psutil.net_io_counters(pernic=True).items() if name != "lo"]
    parts = ((disks, "read_bytes"), (disks, "write_bytes"), (links, "bytes_recv"), (links, "bytes_sent"))
    return [sum(getattr(device, name) for device in devices) for devices, name in parts]


class Monitor:
    """`options` are Popen's. Call `wait` until the command has ended: that is when samples are taken."""

    def __init__(self, words: Sequence[str], *, started: Callable[[], None] = lambda: None, **options: Any) -> None:
        counted, self._traffic = not counters.obstacle(), _node_traffic()
        self._samples = [_Sample(0, 0, node_cpu_seconds())]
        self._child = subprocess.Popen(counters.held(words) if counted else words, **options)
        started()
        self.pid = self._child.pid
        self._perf = counters.attach(self.pid) if counted else None
        self._began, self._epoch, self._due = time.monotonic(), time.time(), MIN_PERIOD_SECONDS / 4
        self._root, self._worked = psutil.Process(self.pid), 0.0
        self._tree = {self._root}
        # The kernel adds a child's totals to its parent's when it ends, so the sum over the living only grows.
        self._most = np.zeros(5)  # CPU seconds, resident bytes, bytes read, bytes written and user seconds.
        self._node_memory = psutil.virtual_memory().used
        self._ended = threading.Event()
        threading.Thread(target=self._reap, daemon=True).start()

    @property
    def exit_status(self) -> int | None:
        """Negative for a signal."""
        return self._child.returncode

    @property
    def seconds(self) -> float:
        return self._end.at if self._ended.is_set() else time.monotonic() - self._began

    def _reap(self) -> None:
        """Only wait4 gives the totals to the very end."""
        _, status, self._spent = os.wait4(self.pid, 0)
        self._end = _Sample(self.seconds, self._spent.ru_utime + self._spent.ru_stime, node_cpu_seconds())
        self._child.returncode = os.waitstatus_to_exitcode(status)
        self._ended.set()

    def wait(self, seconds: float = float("inf")) -> bool:
        """Whether the command has ended, after waiting at most so long for it."""
        until = self.seconds + seconds
        while not self._ended.wait(max(0, min(until, self._due) - self.seconds)):
            if self.seconds >= self._due:
                self._sample()
            if self.seconds >= until:
                return False
        return True

    def join(self) -> None:
        """Waits for the end, and takes no samples."""
        self._ended.wait()

    def _sample(self) -> None:
        working, totals = time.thread_time(), np.zeros(5)
        with suppress(psutil.Error):
            self._tree.update(self._root.children(recursive=True))
        for process in list(self._tree):
            try:
                with process.oneshot():
                    spent = process.cpu_times()
                    totals[[0, 1, 4]] += sum(spent[:4]), process.memory_info().rss, spent.user + spent.children_user
                    totals[2:4] += process.io_counters()[2:4]
            except psutil.NoSuchProcess:
                self._tree.discard(process)
            except psutil.AccessDenied:
                continue
        self._most = np.maximum(self._most, totals)
        self._node_memory = max(self._node_memory, psutil.virtual_memory().used)
        self._samples.append(_Sample(self.seconds, self._most[0], node_cpu_seconds()))
        self._worked += time.thread_time() - working
        self._due = max(self.seconds + MIN_PERIOD_SECONDS, (self._worked - _FREE_SECONDS) / CORE_SHARE)

    def usage(self) -> Usage:
        """Waits for the end. Call it once."""
        self.wait()
        counted = counters.read(self._perf) if self._perf else PerfRun({})
        end = self._end._replace(cpu_seconds=max(self._end.cpu_seconds, float(self._most[0])))
        times, *totals = np.transpose([*(sample for sample in self._samples if sample.at < end.at), end])
        edges = np.linspace(0, end.at, min(len(times), MAX_STEPS + 1))
        own, node = (np.diff(np.interp(edges, times, total)) / np.diff(edges) for total in totals)
        read, written, received, sent = (max(0, b - a) for a, b in zip(self._traffic, _node_traffic(), strict=True))
        return Usage(
            began=round(self._epoch, 3),
            seconds=round(end.at, 4),
            cores=local.cores(),
            cpu_seconds=round(end.cpu_seconds, 3),
            user_seconds=round(max(self._spent.ru_utime, float(self._most[4])), 3),
            cpu=(own / local.cores()).round(3).tolist(),
            peak_memory_bytes=int(self._most[1]) or None,
            read_bytes=max(int(self._most[2]), self._spent.ru_inblock * _BLOCK_BYTES),
            written_bytes=max(int(self._most[3]), self._spent.ru_oublock * _BLOCK_BYTES),
            node=NodeUsage(
                cpu=node.clip(0, 1).round(3).tolist(),
                peak_memory_bytes=self._node_memory,
                read_bytes=read,
                written_bytes=written,
                received_bytes=received,
                sent_bytes=sent,
            ),
            cycles=counted.counts.get("cycles"),
            ipc=counted.ipc,
            llc_mpki=counted.llc_mpki,
        )
