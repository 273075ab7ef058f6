"""What tunebook asks of a cluster's manager."""

import re
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from toolkit.logs.job_log import JobLog

_CONNECT_SECONDS = 3
_NODE_LOST = re.compile(r"\*lost\* node|unusable node|worker lost|Worker shutting down")
# A bare refused connection is left out: an executor that ran out of memory gives that too.
_FILES_LOST = re.compile(r"Call From \S+ to \S+ failed on connection exception|SafeModeException|BlockMissingException")

type Address = tuple[str, int]


class Worker(NamedTuple):
    address: Address
    memory_bytes: float
    cores: int


class Limits(NamedTuple):
    """The largest container that is sure to be granted. 0: not known."""

    memory_bytes: float = 0
    cores: int = 0
    nodes: int = 1
    step_bytes: float = 1  # Requests are rounded up to a multiple of this.


def tag(launch_id: str) -> str:
    return f"tunebook-{launch_id}".lower()


def answering(addresses: Iterable[Address]) -> set[Address]:
    def answers(address: Address) -> bool:
        try:
            socket.create_connection(address, _CONNECT_SECONDS).close()
        except OSError:
            return False
        return True

    asked = list(addresses)
    with ThreadPoolExecutor(32) as pool:
        return {address for address, up in zip(asked, pool.map(answers, asked), strict=True) if up}


def logged_fault(logs: Sequence[JobLog], error: str) -> str | None:
    """What the job's own logs and last error say of a part of the cluster that went away."""
    if found := _FILES_LOST.search(error):
        return f"The job could not reach the cluster: {found[0]}."
    texts = (text for log in logs for text in (*log.tasks.error.dropna().unique(), *log.executors.reason.dropna()))
    return next((f"The job lost a node: {text.partition('\n')[0]}" for text in texts if _NODE_LOST.search(text)), None)


class Manager(ABC):
    @abstractmethod
    def _list_workers(self) -> list[Worker]:
        """Raises ClusterError if the manager is down."""

    @abstractmethod
    def can_stop(self, output: Path) -> bool:
        """Whether `stop` would have reached the application of the client that printed `output`."""

    @abstractmethod
    def stop(self, launch_id: str, output: Path) -> None:
        """Kills what the launch submitted, and nothing else. Raises ClusterError if it may still be running."""

    @cached_property
    def workers(self) -> list[Worker]:
        return self._list_workers()

    def limits(self, reserved_bytes: float) -> Limits:
        """A lone worker must also hold `reserved_bytes`, for the application's master."""
        if not self.workers:
            return Limits()
        largest = max(self.workers, key=lambda worker: worker.memory_bytes)
        memory = largest.memory_bytes - reserved_bytes * (len(self.workers) == 1)
        return Limits(memory, largest.cores, len(self.workers))

    def roll_call(self) -> set[Address]:
        """A manager lists a dead worker for minutes, so each is asked itself."""
        return answering(worker.address for worker in self.workers)

    def fault(self, before: set[Address], logs: Sequence[JobLog], *, succeeded: bool) -> str | None:
        """Clusters shrink by themselves, so a run that succeeded is spoilt only by a worker that it used."""
        if not (lost := before - answering(before)):
            return None
        del self.workers
        used = {host for log in logs for host in pd.concat([log.executors.host, log.tasks.executor]).dropna().unique()}
        for host, port in sorted(lost):
            if not succeeded or host in used or not used:
                return f"The node {host}:{port} stopped answering."
        return None
