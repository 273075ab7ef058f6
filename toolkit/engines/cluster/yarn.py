"""YARN, through the `yarn` command."""

import re
from pathlib import Path

from toolkit.engines.cluster.hadoop import Hadoop
from toolkit.engines.cluster.manager import Limits, Manager, Worker, tag
from toolkit.errors import ClusterError
from toolkit.files import text_lines
from toolkit.units import MIB

_NODE = re.compile(r"^\s*(\S+):(\d+)\s+RUNNING\s.*?Configured Resources : <memory:(\d+), vCores:(\d+)", re.M | re.S)
_LISTED = re.compile(r"^\s*(application_\d+_\d+)\t(.*)", re.M)
_SUBMITTED = re.compile(r"YarnClientImpl\b.* Submitted application (application_\d+_\d+)")
_ENDED = {"FINISHED", "FAILED", "KILLED"}


def with_tag(tags: str | None, launch_id: str) -> str:
    """The user's own tags stay."""
    return ",".join(filter(None, (tags, tag(launch_id))))


class Yarn(Manager):
    def __init__(self, hadoop: Hadoop) -> None:
        self._hadoop = hadoop

    def _list_workers(self) -> list[Worker]:
        listed = _NODE.findall(self._hadoop.yarn("node", "-list", "-showDetails"))
        return [Worker((host, int(port)), int(mb) * MIB, int(cores)) for host, port, mb, cores in listed]

    def _lowest(self, ending: str) -> int:
        """Of the cluster's limit and every queue's."""
        given = (value for name, value in self._hadoop.site.items() if name.endswith(ending) and value.isdecimal())
        return min(map(int, given), default=0)

    def limits(self, reserved_bytes: float) -> Limits:
        step = (self._lowest("scheduler.minimum-allocation-mb") or 1024) * MIB
        nodes = super().limits(-(-reserved_bytes // step) * step)
        memory = min(nodes.memory_bytes, self._lowest(".maximum-allocation-mb") * MIB) // step * step
        return Limits(memory, min(nodes.cores, self._lowest(".maximum-allocation-vcores")), nodes.nodes, step)

    def tagged(self, launch_id: str) -> dict[str, bool]:
        return self._applications("-appTags", tag(launch_id))

    def _applications(self, *filters: str) -> dict[str, bool]:
        """And whether each has ended."""
        listed = self._hadoop.yarn("application", "-list", "-appStates", "ALL", *filters)
        # The last columns are the state, the final state, the progress and the address.
        return {name: rest.split("\t")[-4].strip() in _ENDED for name, rest in _LISTED.findall(listed)}

    def can_stop(self, output: Path) -> bool:
        return any(map(_SUBMITTED.search, text_lines(output)))

    def stop(self, launch_id: str, output: Path) -> None:
        """A job that drops the tag, or cannot be given one, is known by what its own client says that it submitted."""
        lines = text_lines(output) if output.exists() else ()
        found = self.tagged(launch_id) or {match[1]: False for match in map(_SUBMITTED.search, lines) if match}
        for name in (name for name, ended in found.items() if not ended):
            try:
                self._hadoop.yarn("application", "-kill", name)
            except ClusterError:
                # A ResourceManager forgets old applications, and by default all of them when it restarts.
                if name in self._applications():
                    raise
