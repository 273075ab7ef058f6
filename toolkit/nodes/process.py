"""Runs a command with a time limit, and leaves none of its processes behind."""

import math
import os
import shlex
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import psutil

from toolkit.errors import InputError
from toolkit.nodes.monitor import Monitor
from toolkit.nodes.usage import Usage

# Every process of a launch inherits this, so they can be found even after their parent, or we, have died.
MARKER = "TUNEBOOK_LAUNCH"
POLL_SECONDS = 0.05
_GRACE_SECONDS = 5.0
MAX_WAIT_SECONDS = 2 * 3600
# Ctrl-C for a thread, which gets no signals.
STOP: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@dataclass(frozen=True)
class Ended:
    exit_status: int | None  # None: stopped at the limit
    seconds: float
    left_running: bool
    usage: Usage
    waited: float | None = 0  # The seconds that the limit left out. None: it was stopped while it still waited.


def interrupt_if_asked() -> None:
    if (stop := STOP.get()) and stop.is_set():
        raise KeyboardInterrupt


def command_words(command: str | Sequence[str | os.PathLike[str]]) -> list[str]:
    """A string is split as a shell would split it."""
    return shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]


def require_program(words: Sequence[str]) -> None:
    if not words or not shutil.which(words[0]):
        raise InputError(f"{words[0]} is not a program that can be run." if words else "Give a command after `--`.")


def processes(launch: str, session: int | None = None) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            ours = os.getsid(process.pid) == session or process.environ().get(MARKER) == launch
            if ours and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def stop_processes(launch: str, session: int | None = None) -> bool:
    """Ends every process of a launch, and says whether there was one. SIGTERM first lets a JVM delete its spills."""
    members = processes(launch, session)
    found = bool(members)
    for process in members:
        with suppress(psutil.Error):
            process.terminate()
    began = time.monotonic()
    while members and (waited := time.monotonic() - began) < 2 * _GRACE_SECONDS:
        for process in members if waited > _GRACE_SECONDS else ():
            with suppress(psutil.Error):
                process.kill()
        time.sleep(POLL_SECONDS / 5)
        members = processes(launch, session)
    return found


def run_process(
    words: Sequence[str],
    *,
    launch: str,
    environment: Mapping[str, str],
    output: Path,
    limit_seconds: float | None,
    watch: Callable[[], None],
    waited: Callable[[float], float | None] = lambda seconds: 0,
) -> Ended:
    """Runs `words` with no shell, calling `watch` every so often until it ends.

    At the limit, `waited` says how many of the seconds so far do not count, or None if the job is still waiting.
    """
    with output.open("wb") as sink:
        child = Monitor(
            words,
            env={**os.environ, **environment, MARKER: launch},
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    limit = due = limit_seconds or math.inf
    excused: float | None = 0
    try:
        while not child.wait(POLL_SECONDS):
            interrupt_if_asked()
            watch()
            if child.seconds >= due:
                excused = waited(now := child.seconds)
                due = min(now + max(1, limit / 4), limit + MAX_WAIT_SECONDS) if excused is None else limit + excused
                if now >= due:
                    break
        exit_status, seconds = child.exit_status, child.seconds
    finally:
        left_running = stop_processes(launch, child.pid)
        usage = child.usage()
    return Ended(exit_status, seconds, left_running, usage, excused)
