"""Runs a command as if it had been typed: its own input, output, signals and exit status."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from toolkit.nodes.monitor import Monitor
from toolkit.nodes.process import POLL_SECONDS, Ended

_PASSED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_DRAIN_SECONDS = 5


def send(monitor: Monitor, number: int) -> None:
    if monitor.exit_status is None:
        with suppress(ProcessLookupError):
            os.kill(monitor.pid, number)


def shell_status(monitor: Monitor) -> int:
    """128 and the signal's number for a command that was killed."""
    status = monitor.exit_status or 0
    return 128 - status if status < 0 else status


@contextmanager
def _handled(numbers: Sequence[int], handle: Callable[[int, object], None]) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handle) for number in numbers if on_main_thread}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def passing_signals(start: Callable[[], Monitor]) -> Iterator[Monitor]:
    """Starts a command, and passes our signals on to it."""

    def relay(number: int, frame: object) -> None:
        # A terminal sends Ctrl-C to the command itself, and a second one would cut its clean-up short.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not any(map(os.isatty, (0, 1, 2))):
            send(monitor, number)

    # Signals that come while it starts are kept for it. One that we ignore, it must inherit as ignored.
    early: list[int] = []
    heeded = [number for number in _PASSED if signal.getsignal(number) is not signal.SIG_IGN]
    with _handled(heeded, lambda number, frame: early.append(number)):
        monitor = start()
        with _handled(_PASSED, relay):
            for number in early:
                send(monitor, number)
            yield monitor


@contextmanager
def _copied(stream: int, output: Path) -> Iterator[IO[bytes] | None]:
    """`tee` has a session of its own, so the job can go on printing whatever becomes of us."""
    tee = subprocess.Popen(
        ["tee", "-a", output], stdin=subprocess.PIPE, stdout=stream, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield tee.stdin
    finally:
        with suppress(subprocess.TimeoutExpired):  # Something that the job left running still has the pipe.
            tee.communicate(timeout=_DRAIN_SECONDS)


class Foreground:
    """`exit_status` is None until the command starts, and never after that."""

    exit_status: int | None = None

    def _started(self) -> None:
        self.exit_status = 1

    def run(
        self,
        words: Sequence[str],
        environment: Mapping[str, str],
        output: Path | None = None,
        watch: Callable[[], None] = lambda: None,
    ) -> Ended:
        """`output` gets a copy of all that it prints."""
        with ExitStack() as stack:
            if output:
                output.touch()
            out, err = (stack.enter_context(_copied(stream, output)) if output else None for stream in (1, 2))
            options = {"env": {**os.environ, **environment}, "stdout": out, "stderr": err, "close_fds": False}
            with passing_signals(lambda: Monitor(words, started=self._started, **options)) as child:
                try:
                    while not child.wait(POLL_SECONDS):
                        watch()
                finally:
                    child.join()
                    self.exit_status = shell_status(child)
        return Ended(self.exit_status, child.seconds, False, child.usage())
