"""A meter behind a command: IPMI, a PDU, a smart plug."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from toolkit.energy.sampled import PolledMeter
from toolkit.errors import InputError, TunebookError
from toolkit.logs.wattsup import frame_watts
from toolkit.nodes.process import command_words
from toolkit.units import WATT_PREFIXES

_PERIOD_SECONDS, _AT_ONCE_SECONDS = 0.5, 0.05
_READING = re.compile(
    r"(?:^|(?<![\w.,-])(?=[\d.,]+ ?[mk]?w))(\d+(?:[.,]\d+)?) ?(?:([mk]?)w(?:atts?)?\b|$)", re.IGNORECASE
)
_NOT_NOW = re.compile(r"\b(?:min|max|minimum|maximum|average|avg|peak|limit|apparent)\b", re.IGNORECASE)


def line_watts(line: str) -> float | None:
    """A bare number, or one with its unit. ipmitool's average can be over days, so only what is read now counts."""
    if line.lstrip("\0").startswith("#d"):
        return frame_watts(line)
    found = [] if _NOT_NOW.search(line) else _READING.findall(line.strip())
    if len(found) > 1:
        raise TunebookError("it printed several readings on one line. Make it print their sum")
    if found and re.fullmatch(r"\d{1,3},\d{3}", found[0][0]):
        raise TunebookError(f"{found[0][0]} could have a decimal comma or a thousands separator")
    return float(found[0][0].replace(",", ".")) * WATT_PREFIXES[found[0][1].lower()] if found else None


def split_command(command: str | Sequence[str]) -> list[str]:
    try:
        return command_words(command)
    except ValueError as error:
        raise InputError(f"The watts command cannot be split into words: {error}.") from None


def command_name(words: Sequence[str]) -> str:
    """It may hold a password, so only the program's name is ever shown or stored."""
    return f"the command `{Path(words[0]).name}`"


class CommandMeter(PolledMeter):
    """`command` prints the watts and ends, or prints them line after line. No shell runs it."""

    def __init__(self, command: str | Sequence[str], *, idle_watts: float | None = None) -> None:
        super().__init__(idle_watts=idle_watts)
        self._words = split_command(command)
        if not self._words or not shutil.which(self._words[0]):
            raise InputError("The watts command must start with a program that exists. For a pipe, use: sh -c '...'")
        self.by = command_name(self._words)
        self._child: subprocess.Popen[bytes] | None = None

    def _poll(self) -> None:
        """Often at first, so that a short run has readings too."""
        first = time.time()
        while not self._stop.is_set():
            began = time.time()
            self._listen()
            period = min(_PERIOD_SECONDS, 0.02 + (began - first) / 20)
            self._stop.wait(max(0, began + period - time.time()))

    def _listen(self) -> None:
        held, none = len(self._taken), subprocess.DEVNULL
        child = subprocess.Popen(self._words, stdin=none, stdout=subprocess.PIPE, stderr=none, start_new_session=True)
        with child:
            self._child = child
            try:
                for line in () if self._stop.is_set() else child.stdout or ():
                    if (watts := line_watts(line.decode(errors="replace"))) is not None:
                        self._taken.append((time.time(), watts))
                if self._stop.is_set():
                    return
                status, new = child.wait(), self._taken[held:]
            finally:
                self._interrupt()
        if self._stop.is_set():
            return
        if status:
            raise TunebookError(f"it ended with exit status {status}")
        if not new:
            raise TunebookError("it printed no watts. It should print a number, or a line such as 'Power: 95 W'")
        if len(new) > 1 and new[-1][0] - new[0][0] < _AT_ONCE_SECONDS:
            raise TunebookError("it printed several readings at once. Make it print their sum")

    def _interrupt(self) -> None:
        if self._child and self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
