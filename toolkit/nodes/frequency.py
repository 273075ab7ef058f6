"""Holds this machine's cores to a lower frequency, through Linux's cpufreq files."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toolkit.errors import TunebookError

CPUS = Path("/sys/devices/system/cpu")
SHARES = (1.0, 0.8, 0.6)
# It waits for the end of its input, which also comes when we are killed, then writes each limit back.
_RESTORER = 'trap "" HUP INT TERM; echo; read -r _; while [ $# -gt 0 ]; do echo "$1" > "$2"; shift 2; done'


def _limit_files() -> list[Path]:
    """Cores that share a policy link to one folder."""
    return sorted({(CPUS / f"cpu{cpu}/cpufreq/scaling_max_freq").resolve() for cpu in os.sched_getaffinity(0)})


def frequency_shares() -> list[float]:
    """The shares of today's limit that can be set. Raises TunebookError, with the way out, where none can."""
    files = _limit_files()
    if not all(file.exists() for file in files):
        raise TunebookError("This machine has no cpufreq, as is usual in a virtual one.")
    if not all(os.access(file, os.W_OK) for file in files):
        raise TunebookError("cpufreq cannot be set. Ask root to make scaling_max_freq writable to you.")
    lowest = max(int(file.with_name("scaling_min_freq").read_text()) / int(file.read_text()) for file in files)
    return [share for share in SHARES if share >= lowest]


@contextmanager
def held_to(share: float) -> Iterator[None]:
    """The limits are put back by a process of their own, so that this happens even after kill -9."""
    if share == 1:
        yield
        return
    limits = {file: int(file.read_text()) for file in _limit_files()}
    words = ["sh", "-c", _RESTORER, "sh", *(str(word) for file, limit in limits.items() for word in (limit, file))]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as restorer:
        assert restorer.stdout
        restorer.stdout.readline()
        try:
            for file, limit in limits.items():
                file.write_text(f"{round(share * limit)}\n")
            yield
        finally:
            restorer.communicate()
