"""A cluster's workers, metered over ssh and summed."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import msgspec
import numpy as np

from toolkit.arrays import Floats
from toolkit.energy import rapl
from toolkit.energy.command import command_name, line_watts, split_command
from toolkit.energy.meter import Energy
from toolkit.energy.model import PowerModel
from toolkit.energy.published import processor_family
from toolkit.energy.sampled import PolledMeter, Readings, within_run
from toolkit.errors import ClusterError, InputError
from toolkit.nodes import local, sample
from toolkit.nodes.node import PRINTED, Files, Node, Script
from toolkit.nodes.sample import Sample
from toolkit.nodes.usage import Usage
from toolkit.units import counted

_PERIOD_SECONDS, _LONGEST_PERIOD_SECONDS, _CONNECT_SECONDS = 0.5, 10, 30


class _Worker:
    def __init__(self, node: Node) -> None:
        zones = [rapl.POWERCAP / rapl.ZONES / name for name in ("name", "max_energy_range_uj", "energy_uj")]
        with node.reader([*sample.PATTERNS, "/proc/cpuinfo", *zones]) as reader:
            reader.ask()
            first = reader.answer()
            time.sleep(0.1)
            reader.ask()
            second = reader.answer()
        if "/proc/stat" not in first:
            raise InputError(f"{node.name} has no /proc/stat. Only Linux can be metered.")
        family = processor_family(local.first_core("\n".join(first["/proc/cpuinfo"])))
        self.model = PowerModel.for_family(*family, Sample.of(first).cores)
        named = (file.removesuffix("name") for file in first if file.endswith("/name") and rapl.counts(first[file][0]))
        ranges = {f"{zone}energy_uj": int(first[f"{zone}max_energy_range_uj"][0]) for zone in named}
        works = ranges.keys() <= first.keys() and any(first[file] != second[file] for file in ranges)
        self.ranges = ranges if works else {}


def _printed_watts(node: Node, files: Files) -> float:
    found = [watts for line in files.get(PRINTED, ()) if (watts := line_watts(line)) is not None]
    if len(found) != 1:
        raise ClusterError(f"on {node.name} it printed {len(found)} readings. It must print one, and end")
    return found[0]


class WorkersMeter(PolledMeter):
    """Whole machines, whatever else runs on them: by `command` on each, else RAPL if all have it, else a model."""

    max_gap_seconds = 3 * _LONGEST_PERIOD_SECONDS

    def __init__(
        self,
        hosts: str | Sequence[str],
        *,
        ssh: str = "ssh",
        command: str | None = None,
        model: PowerModel | None = None,
        idle_watts: float | None = None,
    ) -> None:
        names = re.findall(r"[^\s,;]+", hosts) if isinstance(hosts, str) else list(hosts)
        if not names or len({name.lower() for name in names}) < len(names):
            raise InputError("Name each worker once, as in node1,node2.")
        self.nodes, self._command = [Node(name, ssh) for name in names], split_command(command) if command else []
        with ThreadPoolExecutor(16) as pool:
            workers = list(pool.map(_Worker, self.nodes))
        has_rapl = not command and not model and all(worker.ranges for worker in workers)
        self._ranges = [worker.ranges if has_rapl else {} for worker in workers]
        self._models = [] if command or has_rapl else [model or worker.model for worker in workers]
        where = counted(len(names), "worker")
        if self._models:
            if idle_watts is not None:
                raise InputError("Idle watts go with a real meter, and these workers have none.")
            idle_watts, full = (sum(getattr(m, end) for m in self._models) for end in ("idle_watts", "full_watts"))
            bases = " and ".join(sorted({model.basis for model in self._models}))
            self.source, self.by = "modelled", f"the CPU use of {where} and {bases} ({idle_watts:.3g} to {full:.3g} W)"
        else:
            self.by = f"{command_name(self._command) if command else 'RAPL'} on {where}"
        super().__init__(idle_watts=idle_watts)

    def _find_quiet(self) -> None:
        """That this machine is quiet says nothing of the workers."""

    @contextmanager
    def running(self) -> Iterator[Callable[[Usage], Energy]]:
        self._times: list[float] = []
        self._samples: list[list[Sample]] = []
        self._counts: list[list[list[float]]] = []  # For each moment and worker: its RAPL counters, or its watts.
        self._connected = threading.Event()
        with ExitStack() as stack:
            self._readers = [
                stack.enter_context(node.reader([*sample.PATTERNS, *ranges], self._command))
                for node, ranges in zip(self.nodes, self._ranges, strict=True)
            ]
            read = stack.enter_context(super().running())
            self._connected.wait(_CONNECT_SECONDS)
            yield read

    def _take(self, readers: Sequence[Script]) -> None:
        for reader in readers:
            reader.ask()
        answers = [reader.answer() for reader in readers]
        self._samples.append([Sample.of(files) for files in answers])
        self._counts.append(
            [
                [_printed_watts(node, files)] if self._command else [int(files[file][0]) for file in ranges]
                for node, files, ranges in zip(self.nodes, answers, self._ranges, strict=True)
            ]
        )
        self._times.append(time.time())

    def _poll(self) -> None:
        try:
            self._take(self._readers)
            self._connected.set()
            stopped = False
            while not stopped:
                # Less often as a run goes on: hours of a hundred workers would fill the memory.
                period = np.clip((time.time() - self._times[0]) / 200, _PERIOD_SECONDS, _LONGEST_PERIOD_SECONDS)
                stopped = self._stop.wait(period)
                self._take(self._readers)
        except KeyError as error:
            raise ClusterError(f"a worker no longer shows {error}") from None
        finally:
            self._connected.set()

    def _finish(self) -> None:
        super()._finish()
        if self._thread.is_alive():
            for reader in self._readers:
                reader.kill()
            self._thread.join(1)
            self._failure = "a worker stopped answering"

    def _watts(self, frequency: float) -> Floats:
        """Of all workers, in each period."""
        if self._models:
            shares = zip(self._models, sample.busy_shares(self._samples).T, strict=True)
            return np.asarray(np.sum([model.watts(busy, frequency) for model, busy in shares], axis=0))
        totals = [[count for worker in moment for count in worker] for moment in self._counts]
        if self._command:
            return np.array([(sum(old) + sum(new)) / 2 for old, new in pairwise(totals)])
        ranges = [most for worker in self._ranges for most in worker.values()]
        return np.array([rapl.joules(old, new, ranges) for old, new in pairwise(totals)]) / np.diff(self._times)

    def _readings(self, usage: Usage) -> Readings:
        super()._readings(usage)
        periods = zip(pairwise(self._times), self._watts(usage.frequency), strict=True)
        return within_run(np.array([(moment, watts) for ends, watts in periods for moment in ends]), usage)

    def read(self, usage: Usage) -> Energy:
        if not (energy := super().read(usage)).joules:
            return energy
        edges = usage.began + np.linspace(0, usage.seconds, len(usage.cpu) + 1)
        return msgspec.structs.replace(energy, workers=sample.summed(np.array(self._times), self._samples, edges))
