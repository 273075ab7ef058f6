"""A machine, this one or one behind ssh. It needs nothing but sh, grep and sed."""

import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Self

from toolkit.errors import ClusterError, InputError

type Files = dict[str, list[str]]  # Each one's lines.

PRINTED = "/printed"
# Nothing here weakens the checks of host keys. BatchMode makes ssh fail where it would ask.
_SSH_OPTIONS = ("-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5")
_READER = (
    "files=$1; shift; while read -r _; do grep -sH '' $files;"
    f' [ $# = 0 ] || "$@" </dev/null 2>/dev/null | sed "s|^|{PRINTED}:|"; echo; echo /end; done'
)


class Node:
    """`ssh` is the command that reaches `host`, with any options."""

    def __init__(self, host: str | None = None, ssh: str = "ssh") -> None:
        self.host, self.name = host, host or "This machine"
        try:
            self._ssh = shlex.split(ssh)
        except ValueError as error:
            raise InputError(f"The ssh command cannot be split into words: {error}.") from None
        if host is not None and not re.fullmatch(r"\w[\w.@:/%-]*", host):
            raise InputError(f"{host!r} is not a host's name.")
        if host and not (self._ssh and shutil.which(self._ssh[0])):
            raise InputError(f"Found no `{ssh}` to reach {host} with.")

    def start(self, script: str, *arguments: object) -> Script:
        words = ["sh", "-c", script, "sh", *map(str, arguments)]
        return Script(self, [*self._ssh, *_SSH_OPTIONS, "--", self.host, shlex.join(words)] if self.host else words)

    def reader(self, patterns: Iterable[object], command: Sequence[str] = ()) -> Script:
        """Answers each `ask` with those files, and with what `command` prints as the file PRINTED."""
        return self.start(_READER, " ".join(map(str, patterns)), *command)

    def read(self, *patterns: object) -> Files:
        with self.reader(patterns) as reader:
            reader.ask()
            return reader.answer()


class Script:
    """A running shell. It sees the end of its input when we close it, die, or lose the connection."""

    def __init__(self, node: Node, words: list[str]) -> None:
        pipe = subprocess.PIPE
        self.node = node
        self._child = child = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, text=True, errors="replace", start_new_session=True
        )
        assert child.stdin and child.stdout and child.stderr
        self._in, self._out, self._errors = child.stdin, child.stdout, child.stderr

    def ask(self) -> None:
        with suppress(BrokenPipeError):  # The answer tells why.
            print(file=self._in, flush=True)

    def answer(self) -> Files:
        """Lines such as `/path:text`, up to `/end`. What a login prints is passed over."""
        files: Files = defaultdict(list)
        for line in self._out:
            if line == "/end\n":
                return dict(files)
            # RAPL's folders have colons in their names.
            if found := re.match(r"(/.*?(?:/intel-rapl:[\d:]+/.*?)?):(.*)", line):
                files[found[1]].append(found[2])
        why = self._errors.readlines()[-1:] or ["the connection ended"]
        raise ClusterError(f"{self.node.name}: {why[0].strip()}")

    def kill(self) -> None:
        self._child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(BrokenPipeError):
            self._in.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(10)
        self.kill()
        self._child.wait()
        self._out.close()
        self._errors.close()
