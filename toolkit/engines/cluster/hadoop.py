"""The user's own `hadoop` and `yarn` commands, which know their cluster and their Kerberos login."""

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from toolkit.engines import failure, runtime
from toolkit.errors import ClusterError, InputError
from toolkit.logs.configs import read_xml
from toolkit.logs.secrets import Scrubber

# Left alone, a client retries a dead ResourceManager for 15 minutes.
ANSWER_SECONDS, TRANSFER_SECONDS = 90, 3600
_SITE_FILES = ("core-site.xml", "yarn-site.xml", "mapred-site.xml", "capacity-scheduler.xml")
_CLASSES = {
    "fs": ["org.apache.hadoop.fs.FsShell"],
    "application": ["org.apache.hadoop.yarn.client.cli.ApplicationCLI", "application"],
    "node": ["org.apache.hadoop.yarn.client.cli.NodeCLI"],
}


def literal(path: str) -> str:
    """`hadoop fs` reads every path that must exist as a pattern."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


class Hadoop:
    """Where there is no install, pyspark's jars stand in, with the folder that HADOOP_CONF_DIR names."""

    def __init__(self, program: str = "hadoop") -> None:
        self._beside = runtime.users_program(program, "HADOOP_HOME")

    def _program(self, name: str) -> str | None:
        """Only beside `hadoop`: another `yarn` on PATH is JavaScript's."""
        paths = (Path(self._beside), Path(self._beside).resolve()) if self._beside else ()
        return shutil.which(name, path=os.pathsep.join(str(path.parent) for path in paths)) if paths else None

    @cached_property
    def _conf(self) -> Path | None:
        places = [os.environ.get("HADOOP_CONF_DIR"), os.environ.get("YARN_CONF_DIR")]
        if not any(places) and (hadoop := self._program("hadoop")):
            with suppress(ClusterError):
                places += output_of([hadoop, "classpath"], "hadoop classpath", ANSWER_SECONDS).strip().split(os.pathsep)
        return next((Path(p) for p in places if p and any(Path(p, name).is_file() for name in _SITE_FILES)), None)

    @cached_property
    def site(self) -> dict[str, str]:
        """What the client's files set."""
        found: dict[str, str] = {}
        for name in _SITE_FILES if self._conf else ():
            with suppress(OSError, InputError):
                found |= read_xml(Path(self._conf or "", name))
        return found

    def setting(self, name: str, default: str = "") -> str:
        def variable(match: re.Match[str]) -> str:
            return getpass.getuser() if match[1] == "user.name" else self.site.get(match[1], match[0])

        return re.sub(r"\$\{([\w.-]+)\}", variable, self.site.get(name) or default)

    def _call(self, name: str, tool: str, arguments: tuple[str, ...], seconds: float) -> str:
        if program := self._program(name):
            words = [program, tool]
        else:
            words = [*runtime.own_java([], self._conf), *_CLASSES[tool]]
        return output_of([*words, *arguments], f"{name} {tool} {arguments[2 * (arguments[0] == '-D')]}", seconds)

    def yarn(self, tool: str, *arguments: str) -> str:
        return self._call("yarn", tool, arguments, ANSWER_SECONDS)

    def fs(self, *arguments: str) -> str:
        moves_data = {"-get", "-put"} & set(arguments)
        return self._call("hadoop", "fs", arguments, TRANSFER_SECONDS if moves_data else ANSWER_SECONDS)

    def remove(self, path: str) -> None:
        self.fs("-rm", "-r", "-f", "-skipTrash", literal(path))


def output_of(words: list[str], shown: str, seconds: float, environment: Mapping[str, str] | None = None) -> str:
    added = {**os.environ, **(environment or {})}
    try:
        answer = subprocess.run(words, env=added, input="", capture_output=True, errors="replace", timeout=seconds)
    except subprocess.TimeoutExpired:
        raise ClusterError(f"`{shown}` gave no answer in {seconds:.0f} s.") from None
    if answer.returncode:
        cause, tail = failure.explain((answer.stdout + answer.stderr).splitlines())
        raise ClusterError(f"`{shown}` failed: {Scrubber().text(cause or tail.rpartition('\n')[2])}")
    return answer.stdout
