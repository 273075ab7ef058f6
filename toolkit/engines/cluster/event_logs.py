"""Where a Spark job's event log goes, and how it gets back."""

import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from toolkit.engines.base import Launch
from toolkit.engines.cluster.fetch import is_remote
from toolkit.engines.cluster.hadoop import Hadoop, literal
from toolkit.engines.cluster.manager import tag
from toolkit.errors import TunebookError
from toolkit.logs.job_log import JobLog
from toolkit.logs.read import unscrubbed

_MARK = "spark.tunebook.launch"
_PLAIN = {"spark.eventLog.compress": "false", "spark.eventLog.rolling.enabled": "false"}


class EventLogs:
    """A trial logs to a folder of its own. A real run's log stays where the user has it, and is looked for there."""

    def __init__(self, submitted: Mapping[str, str], *, remote_driver: bool) -> None:
        self._remote_driver, self._users = remote_driver, submitted.get("spark.eventLog.dir", "").rstrip("/")
        self._logged = submitted.get("spark.eventLog.enabled", "").lower() == "true"
        self._master = submitted.get("spark.master", "")
        self._places: dict[str, str] = {}  # Of the launches that log to a folder of their own.
        self._began = 0.0

    @cached_property
    def _hadoop(self) -> Hadoop:
        return Hadoop()

    def _shared(self, launch: Launch) -> str | None:
        """A folder that a driver on the cluster can write to. History servers pass over a name with a dot."""
        # A driver that cannot reach its log's folder fails. Only on YARN is it sure to reach the default file system.
        managers = ("yarn",) if launch.foreground else ("yarn", "spark:")
        default = self._hadoop.setting("fs.defaultFS") if self._master.startswith(managers) else ""
        root = self._users if is_remote(self._users) else f"{default.rstrip('/')}/tmp"
        return f"{root}/.{tag(launch.id)}" if is_remote(root) else None

    def _stays(self, launch: Launch) -> bool:
        return bool(launch.foreground and (self._logged or self._users))

    def settings(self, scratch: Path, launch: Launch) -> dict[str, str]:
        (scratch / "events").mkdir()
        self._began = time.time()
        if not self._stays(launch):
            with suppress(TunebookError):  # Then the job logs as it always does.
                if not self._remote_driver:
                    self._places[launch.id] = f"file://{scratch}/events"
                elif shared := self._shared(launch):
                    # The driver may run as another user.
                    self._hadoop.fs("-D", "fs.permissions.umask-mode=000", "-mkdir", "-p", shared)
                    self._places[launch.id] = shared
        if place := self._places.get(launch.id):
            return {"spark.eventLog.enabled": "true", "spark.eventLog.dir": place, **_PLAIN}
        return {_MARK: launch.id}

    def is_ours(self, launch: Launch) -> bool:
        return launch.id in self._places

    def is_written(self, launch: Launch) -> bool:
        return self._logged or self.is_ours(launch)

    def read(self, scratch: Path, launch: Launch, ids: Callable[[], Iterable[str]]) -> list[JobLog]:
        """As far as they are written. `ids` gives those of the launch's applications."""
        folder, place = scratch / "events", self._places.get(launch.id)
        if not place and not is_remote(self._users):
            users = Path(self._users.removeprefix("file:") or "/tmp/spark-events")
            with suppress(OSError):
                new = [path for path in users.iterdir() if path.stat().st_mtime >= self._began - 1]
                return [log for path in new for log in _logs(path) if log.settings.get(_MARK) == launch.id]
        elif is_remote(place or self._users):
            shutil.rmtree(folder)  # A log in progress has another name.
            folder.mkdir()
            with suppress(TunebookError):
                patterns = [f"{literal(place)}/*"] if place else [f"{literal(self._users)}/*{i}*" for i in ids()]
                if patterns:
                    self._hadoop.fs("-get", *patterns, str(folder))
        return [log for log in _logs(folder) if place or log.settings.get(_MARK) == launch.id]

    def remove(self, launch: Launch) -> None:
        self._places.pop(launch.id, None)
        # A real run's application outlives a client that got a signal.
        outlived = launch.foreground and (launch.foreground.exit_status or 0) > 128
        if self._remote_driver and not self._stays(launch) and not outlived and (shared := self._shared(launch)):
            with suppress(TunebookError):
                self._hadoop.remove(shared)


def _logs(path: Path) -> list[JobLog]:
    """A job may have been stopped before its first events were written."""
    return [log for log in unscrubbed(path) if isinstance(log, JobLog) and log.settings]
