"""Keeps passwords, tokens and keys out of all that is stored or shown."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec

PLACEHOLDER = "<secret>"
_SHORTEST = 4

_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authorization|token(?![a-z])|(^|[._-])(pass|pwd|sas|sig)$"
    r"|(access|account|api|auth|encryption|license|master|private|shared|signing|ssl|subscription)[._-]?key"
    r"|fs\.azure\.sas\.|^(fs|spark\.hadoop\.fs)\..*\.key$",
    re.IGNORECASE,
)
# Names that describe a secret, or say where one is kept.
_HARMLESS_NAME = re.compile(
    r"[._-](enabled?|providers?|class|impl|file|path|dir|regex|interval(-ms)?|secs?|ms|seconds|timeout|lifetime"
    r"|type|size|bits|length|count|algorithm|endpoint|sock)$|^(old)?pwd$|keytab|keystores?$",
    re.IGNORECASE,
)
_ENDS_AS_SECRET = re.compile(r"(word|passwd|pwd|pass|phrase|secret|token|key)$", re.IGNORECASE)
_HARMLESS_VALUE = re.compile(r"true|false|null|none|<secret>|\*+(\(redacted\))?|\$\{[^}]*\}|", re.IGNORECASE)
# A text with none of these, in lower case, cannot match a pattern below: most lines skip the patterns.
_HINTS = (
    "pass",
    "pwd",
    "secret",
    "credential",
    "authoriz",
    "bearer ",
    "token",
    "key",
    "sig=",
    "sas",
    "@",
    "akia",
    "asia",
)
_ASSIGNED = re.compile(
    r"""(?<![\w.-])(?=(?P<name>[\w.-]++)["']?(?: ?(?:=|:|->) ?|</name>\s*<value>|(?P<loose>[ ,]))"""
    r"""(?:Bearer |Basic )?(?:"(?P<double>[^"\n]*)"|'(?P<single>[^'\n]*)'|(?P<bare>[^\s"'&;<]+)))"""
)
_SHAPES = re.compile(
    r"://[^\s/:@]*:(?!\d+/)(?P<url>\S{1,256})@"
    r"|jdbc:oracle:\w+:\w+/(?P<oracle>[^\s@]+)@"
    r"|(?<![\w:/.@-])[\w.-]++:(?P<login>[^\s/@:]++)@[a-zA-Z\d][\w.-]*+(?::\d|/|\s|$)"
    r"|Bearer (?P<bearer>[\w.~+/=-]{8,})"
    r"|\b(?P<aws>A[KS]IA[A-Z\d]{16})\b"
    r"|PRIVATE KEY-----(?P<pem>[^-]+)-----END"
)


@lru_cache(maxsize=8192)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _is_secret(name: str, value: str) -> bool:
    if not is_secret_name(name) or _HARMLESS_VALUE.fullmatch(value):
        return False
    # A number is a PIN under "db.password", but only a limit under "token.validity".
    return not re.fullmatch(r"-?[\d.]+[a-z]{0,3}", value) or bool(_ENDS_AS_SECRET.search(name))


def _hinted(text: str) -> bool:
    lower = text.lower()
    return any(hint in lower for hint in _HINTS)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where `text` gives a secret away by its name or its shape."""
    if not _hinted(text):
        return
    for match in _ASSIGNED.finditer(text):
        group = match.lastgroup or ""
        # With only a blank or a comma between them, "--token x" and "(a.b.token,x)" are settings; "token is" is prose.
        named = not match["loose"] or match["name"].startswith("--") or (match["loose"] == "," and "." in match["name"])
        if named and _is_secret(match["name"].removeprefix("-D"), match[group]):
            yield match.span(group)
    for match in _SHAPES.finditer(text):
        if match[match.lastgroup or ""] != PLACEHOLDER:
            yield match.span(match.lastgroup or "")


class Scrubber:
    """Replaces secrets with a placeholder, and remembers them so that it also finds them where nothing names them."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def _remember(self, secret: str) -> None:
        spellings = {secret, secret.rstrip(",.)]}"), unquote(secret), json.dumps(secret)[1:-1], *secret.splitlines()}
        self._known |= {s for s in spellings if len(s) >= _SHORTEST and not _HARMLESS_VALUE.fullmatch(s)}

    def learn(self, text: str) -> None:
        for start, end in _spans(text):
            self._remember(text[start:end])

    def learn_lines(self, lines: Iterable[str]) -> None:
        in_key = False
        for line in lines:
            if "PRIVATE KEY-----" in line:
                in_key = "-----BEGIN" in line and "-----END" not in line
            elif in_key and (in_key := bool(re.fullmatch(r"[\w+/=]+", line.strip()))):
                self._remember(line.strip())
            self.learn(line)

    def text(self, text: str) -> str:
        pieces, done = [], 0
        for start, end in sorted(_spans(text)):
            self._remember(text[start:end])
            if start >= done:
                pieces += [text[done:start], PLACEHOLDER]
            done = max(done, end)
        text = "".join(pieces) + text[done:]
        for secret in sorted((secret for secret in self._known if secret in text), key=len, reverse=True):
            if len(secret) < 12 and (secret.isalpha() or secret.isdecimal()):
                # A password such as "spark" must not be cut out of spark.sql.shuffle.partitions.
                text = re.sub(rf"(?<![\w./<-]){secret}(?![\w/-]|\.\w)", PLACEHOLDER, text)
            else:
                text = text.replace(secret, PLACEHOLDER)
        return text

    def _holds_known(self, text: str) -> bool:
        return any(secret in text for secret in self._known)

    def value(self, name: str, value: str) -> str:
        if not _is_secret(name, value):
            return self.text(value)
        self._remember(value)
        return PLACEHOLDER

    def settings(self, settings: Mapping[str, str]) -> dict[str, str]:
        return {name: self.value(name, value) for name, value in settings.items()}

    def command(self, words: Sequence[str]) -> list[str]:
        """Knows `--password x` and `name=x`, where x may hold blanks."""
        clean = []
        for before, word in zip(["", *words], words, strict=False):
            named = re.fullmatch(r"((?:--conf=|-D)?)([\w.-]+)=(.*)", word, re.DOTALL)
            if re.fullmatch(r"-[\w.-]+", before) and is_secret_name(before) and not word.startswith("--"):
                clean.append(self.value(before, word))
            elif named:
                clean.append(f"{named[1]}{named[2]}={self.value(named[2], named[3])}")
            else:
                clean.append(word)
        return [self.text(word) for word in clean]

    def json_line(self, line: str) -> str:
        """Scrubs the strings of one JSON value, so that it stays JSON."""
        if not _hinted(line) and not self._holds_known(line):
            return line
        try:
            return msgspec.json.encode(self._tree("", msgspec.json.decode(line))).decode() + "\n"
        except msgspec.DecodeError:
            return self.text(line)

    def _tree(self, name: str, node: Any) -> Any:
        match node:
            case str():
                return self.value(name, node)
            case dict():
                return {key: self._tree(key, value) for key, value in node.items()}
            case [str(key), str(value)]:
                return [self.text(key), self.value(key if " " not in key else "", value)]
            case list():
                return [self._tree("", item) for item in node]
        return node
