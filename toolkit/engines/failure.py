"""Finds a job's own error in what it printed."""

import re
from collections import deque
from collections.abc import Iterable

DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded")
_ERROR = re.compile(
    r"(Caused by: |Exception in thread .*? )?(?P<text>[\w.$]*(Error|Exception)\b(:.*)?)|(?P<usage>Usage: .*)"
)
_NOISE = re.compile(
    r"\s+(at |\.\.\. \d+ )|\S+ \S+ (INFO|DEBUG|WARN \S*NativeCodeLoader:) |WARNING: |\t[\w \t:()-]+(=\d+)?$|\s*$"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def explain(lines: Iterable[str]) -> tuple[str | None, str]:
    """The one line that best names the cause, and the last lines that are neither chatter nor stack frames."""
    cause = decisive = None
    tail: deque[str] = deque(maxlen=15)
    for line in lines:
        line = _CONTROL.sub("", line.rstrip()[:400])
        if not _NOISE.match(line):
            tail.append(line)
        if error := _ERROR.fullmatch(line):
            cause = error["text"] or error["usage"]
        # What follows these is only their fallout.
        if not decisive and (DISK_FULL.search(line) or "java.lang.OutOfMemoryError" in line):
            decisive = line.strip()
    return decisive or cause, "\n".join(tail)
