"""`toolkit.measure`: the time, usage and energy of any command."""

import signal
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import msgspec

from toolkit.energy.choice import best_meter
from toolkit.energy.meter import Energy, Meter
from toolkit.nodes.foreground import passing_signals, send, shell_status
from toolkit.nodes.monitor import Monitor
from toolkit.nodes.process import command_words, require_program
from toolkit.nodes.usage import Usage
from toolkit.units import show_bytes, show_seconds


@dataclass(frozen=True)
class Measurement:
    exit_status: int  # As a shell gives it: 128 and the signal's number for a command that was killed.
    usage: Usage
    energy: Energy

    def as_dict(self) -> dict[str, Any]:
        energy, seconds = self.energy, self.usage.seconds
        return {
            "seconds": seconds,
            "joules": energy.joules,
            "edp": energy.delay_product(seconds),
            "source": energy.source,
            "by": energy.by,
            "active_joules": energy.active_joules(seconds),
            "idle_watts": energy.idle_watts,
            "problem": energy.problem,
            "exit_status": self.exit_status,
            "watts": energy.watts,
            "workers": msgspec.to_builtins(energy.workers),
            "usage": msgspec.to_builtins(self.usage),
        }

    def __str__(self) -> str:
        usage, energy = self.usage, self.energy
        lines = {
            "time": f"{show_seconds(usage.seconds)}, with {usage.cpu_seconds / usage.seconds:.2f} cores busy",
            "memory": usage.peak_memory_bytes and f"{show_bytes(usage.peak_memory_bytes)} at the peak",
            "disk": f"{show_bytes(usage.read_bytes)} read, {show_bytes(usage.written_bytes)} written",
            "IPC": usage.ipc and f"{usage.ipc:.2f}",
            "LLC MPKI": usage.llc_mpki and f"{usage.llc_mpki:.2f}",
            "workers": (workers := energy.workers)
            and f"{sum(workers.cpu) / len(workers.cpu):.0%} busy, {show_bytes(workers.peak_memory_bytes)} at the peak",
            "energy": energy.problem or f"{energy.joules:,.1f} J, {energy.origin}",
        }
        if (active := energy.active_joules(usage.seconds)) is not None:
            lines["active"] = f"{active:,.1f} J above the idle {energy.idle_watts:.3g} W, {energy.source}"
        if energy.joules:
            lines["EDP"] = f"{energy.delay_product(usage.seconds):,.1f} J s, {energy.source}"
        return "\n".join(f"{name:9}{text}" for name, text in lines.items() if text)


def measure(
    command: str | Sequence[str | PathLike[str]],
    *,
    meter: Meter | None = None,
    stdout: Any = None,
    pass_signals: bool = False,
) -> Measurement:
    """Runs `command` once, with no shell. `stdout` is Popen's. With `pass_signals`, ours go to the command."""
    words = command_words(command)
    require_program(words)
    start = partial(Monitor, words, stdout=stdout, close_fds=False)
    with (meter or best_meter()).running() as read_energy:
        with passing_signals(start) if pass_signals else nullcontext(start()) as monitor:
            try:
                usage = monitor.usage()
            finally:
                send(monitor, signal.SIGTERM)
        return Measurement(shell_status(monitor), usage, read_energy(usage))
