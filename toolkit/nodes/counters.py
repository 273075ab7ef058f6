"""Hardware counters for a process tree, from `perf`."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from functools import cache

from toolkit.logs.perf import PerfRun, parse_perf

EVENTS = "cycles,instructions,cache-misses"
_PATIENCE_SECONDS = 10


def _perf(*arguments: str) -> subprocess.Popen[str]:
    words, pipe = ["perf", "stat", "-x", ";", "-e", EVENTS, *arguments], subprocess.PIPE
    return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True)


def read(perf: subprocess.Popen[str]) -> PerfRun:
    """Ends the counting."""
    try:
        runs = parse_perf(perf.communicate(timeout=_PATIENCE_SECONDS)[1].splitlines())
    except subprocess.TimeoutExpired:
        perf.kill()
        runs = []
    return runs[0] if runs else PerfRun({})


@cache
def obstacle() -> str | None:
    """Why there are no counters here, if there are none."""
    if not shutil.which("perf"):
        return "`perf` is not installed. Debian calls it linux-perf, and Ubuntu linux-tools-generic."
    if read(_perf("--", "true")).counts:
        return None
    return "`perf` counts no cycles. Most virtual machines have none; elsewhere, set kernel.perf_event_paranoid=2."


def held(words: Sequence[str]) -> list[str]:
    """The command, made to wait for `attach`. Run under perf instead, a job killed by a signal would exit with 0."""
    return ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *words]


def attach(pid: int) -> subprocess.Popen[str]:
    """Counts a held command and its future children, and lets it go, whether perf works or not."""
    os.waitid(os.P_PID, pid, os.WSTOPPED)
    try:
        perf = _perf("-p", str(pid), "--", "sh", "-c", "echo; read _")
        assert perf.stdout
        perf.stdout.readline()  # perf starts that shell once it counts.
        return perf
    finally:
        os.kill(pid, signal.SIGCONT)
