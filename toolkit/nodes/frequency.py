"""Holds machines' cores to a lower frequency, through Linux's cpufreq files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from toolkit.errors import ClusterError, TunebookError
from toolkit.nodes.node import Node

CPUS = Path("/sys/devices/system/cpu")
SHARES = (1.0, 0.8, 0.6)
_WRITABLE = 'for file; do [ -w "$file" ] || echo "$file:"; done; echo /end'
# Its arguments are threes: a file, its limit and the new one. The end of its input also comes when we are killed.
_HOLDER = (
    'trap "" HUP INT TERM PIPE; hold() { while [ $# -gt 0 ]; do echo "$3" > "$1" || return; shift 3; done; };'
    ' hold "$@" && echo /end && read -r _; while [ $# -gt 0 ]; do echo "$2" > "$1"; shift 3; done'
)


def _limits(node: Node, end: str) -> dict[str, int]:
    cpus = ["[0-9]*"] if node.host else sorted(os.sched_getaffinity(0))
    files = node.read(*(CPUS.absolute() / f"cpu{cpu}/cpufreq/scaling_{end}_freq" for cpu in cpus))
    return {file: int(lines[0]) for file, lines in files.items()}


def frequency_shares(nodes: Sequence[Node] = ()) -> list[float]:
    """The shares of today's limit that can be set. Raises TunebookError, with the way out, where none can."""
    lowest = 0.0
    for node in nodes or [Node()]:
        if not (limits := _limits(node, "max")):
            raise TunebookError(f"{node.name} has no cpufreq, as is usual in a virtual machine.")
        with node.start(_WRITABLE, *limits) as script:
            if script.answer():
                raise TunebookError(
                    f"{node.name} cannot set cpufreq. Ask root to make scaling_max_freq writable to you."
                )
        lowest = max(lowest, *(a / b for a, b in zip(_limits(node, "min").values(), limits.values(), strict=True)))
    return [share for share in SHARES if share >= lowest]


@contextmanager
def held_to(share: float, nodes: Sequence[Node] = ()) -> Iterator[None]:
    """With no `nodes`, this machine's. A process on each puts the limits back, so that happens even after kill -9."""
    with ExitStack() as holders:
        for node in () if share == 1 else nodes or [Node()]:
            if not (limits := _limits(node, "max")):
                raise ClusterError(f"{node.name} has no cpufreq.")
            words = (word for file, limit in limits.items() for word in (file, limit, round(share * limit)))
            holders.enter_context(node.start(_HOLDER, *words)).answer()
        yield
