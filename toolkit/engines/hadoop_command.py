"""Takes a `hadoop jar` command apart, and puts settings into it."""

import re
import zipfile
from collections.abc import Mapping, Sequence

from toolkit.errors import InputError
from toolkit.logs.configs import modern_name

_GENERIC = {"D", "conf", "fs", "jt", "files", "libjars", "archives", "tokenCacheFile"}


def _is_generic(word: str) -> bool:
    return word.startswith("-D") or (word.startswith("-") and word.lstrip("-") in _GENERIC)


def _program_words(jar: str) -> int:
    """How many words after the jar pick the program: a class name, or a name from a ProgramDriver's menu."""
    try:
        with zipfile.ZipFile(jar) as archive:
            names = set(archive.namelist())
            manifest = archive.read("META-INF/MANIFEST.MF").decode() if "META-INF/MANIFEST.MF" in names else ""
            main = re.search(r"^Main-Class: *(\S+)", re.sub(r"\r?\n ", "", manifest), re.MULTILINE | re.IGNORECASE)
            if not main:
                return 1
            entry = main[1].replace(".", "/") + ".class"
            return int(entry in names and b"org/apache/hadoop/util/ProgramDriver" in archive.read(entry))
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read the jar {jar}: {error}.") from None


class HadoopCommand:
    """Hadoop reads generic options only until the job's first own argument, so that is where settings go."""

    def __init__(self, words: Sequence[str]) -> None:
        if "jar" not in words[1:-1]:
            raise InputError(f"Expected `{words[0]} jar JAR [CLASS] ARGUMENTS`.")
        at = words.index("jar", 1) + 1
        self.program, self.file = words[0], words[at]
        self.launcher = list(words[:at])
        at += 1 + _program_words(self.file)
        # A main that reads a subcommand first: the user's own generic option shows where they belong.
        if len(words) > at + 1 and not words[at].startswith("-") and _is_generic(words[at + 1]):
            at += 1
        self._head, rest = list(words[:at]), list(words[at:])
        self._options: list[list[str]] = []
        while rest and _is_generic(rest[0]):
            length = 2 if rest[0].lstrip("-") in _GENERIC else 1
            self._options.append(rest[:length])
            rest = rest[length:]
        self.arguments = rest

    @staticmethod
    def _setting(option: list[str]) -> tuple[str, str]:
        name, _, value = "".join(option).lstrip("-").removeprefix("D").partition("=")
        return (modern_name(name), value) if option[0].lstrip("-").startswith("D") else ("", "")

    def settings(self) -> dict[str, str]:
        return {name: value for name, value in map(self._setting, self._options) if name}

    def with_settings(self, settings: Mapping[str, str]) -> list[str]:
        kept = [word for option in self._options if self._setting(option)[0] not in settings for word in option]
        added = [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]
        return [*self._head, *kept, *added, *self.arguments]
