"""Spark's own cluster manager."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from toolkit.engines.cluster.manager import Address, Manager, Worker, answering
from toolkit.engines.cluster.web import download
from toolkit.errors import ClusterError, InputError, TunebookError
from toolkit.files import text_lines
from toolkit.units import MIB

_SUBMITTED = re.compile(r"Driver successfully submitted as (driver-\S+)")
_ENDED_BADLY = re.compile(r"State of driver \S+ is (FAILED|ERROR|KILLED)")


class _Worker(msgspec.Struct):
    host: str
    port: int
    cores: int
    memory: int
    state: str


class _Status(msgspec.Struct):
    url: str
    workers: list[_Worker] = []


def driver_failure(output: Path) -> str | None:
    """In cluster mode the client ends with status 0, however the driver ends."""
    return next((f"{match[0]}." for match in map(_ENDED_BADLY.search, text_lines(output)) if match), None)


class Standalone(Manager):
    """It has no tags. An application ends with its driver, which is the client, or is known by the client's output.

    `kill` ends a driver that runs on the cluster, and is None in client mode.
    """

    def __init__(self, settings: Mapping[str, str], kill: Callable[[str], object] | None) -> None:
        self._url, self._kill = settings["spark.master"], kill
        self._page_port = settings.get("spark.master.ui.port") or os.environ.get("SPARK_MASTER_WEBUI_PORT", "8080")

    def _masters(self) -> Iterator[Address]:
        for master in self._url.removeprefix("spark://").split(","):
            if not (found := re.fullmatch(r"(.+):(\d+)/?", master)):
                raise InputError(f"Expected a master such as spark://HOST:7077, not {self._url}.")
            yield urlsplit(f"//{found[1]}").hostname or "", int(found[2])

    def _running_masters(self) -> set[Address]:
        if not (running := answering(self._masters())):
            raise ClusterError(f"The master {self._url} does not answer.")
        return running

    def _list_workers(self) -> list[Worker]:
        """Empty where the master's web page is out of reach, or is another master's."""
        found: list[_Worker] = []
        for host, port in self._running_masters():
            try:
                status = msgspec.json.decode(download(f"http://{host}:{self._page_port}/json/"), type=_Status)
            except TunebookError, msgspec.DecodeError:
                continue
            found += status.workers if status.url.endswith(f":{port}") else []
        return [Worker((w.host, w.port), w.memory * MIB, w.cores) for w in found if w.state == "ALIVE"]

    def roll_call(self) -> set[Address]:
        return self._running_masters() | super().roll_call()

    def can_stop(self, output: Path) -> bool:
        return not self._kill or any(map(_SUBMITTED.search, text_lines(output)))

    def stop(self, launch_id: str, output: Path) -> None:
        if self._kill and output.exists():
            for match in filter(None, map(_SUBMITTED.search, text_lines(output))):
                self._running_masters()
                self._kill(match[1])
