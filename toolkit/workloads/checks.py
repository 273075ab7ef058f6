"""Compares a bundled job's output with the generator's answer. Each check returns what is wrong, or None."""

import bz2
import gzip
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from toolkit.errors import InputError
from toolkit.workloads.generators import Numbers, line_digest, word_digest

_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    ".csv": bytes,
    ".deflate": zlib.decompress,
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
}


def _parts(output: Path) -> Iterator[list[bytes]]:
    for part in sorted(output.glob("part-*")):
        if part.suffix not in _CODECS:
            raise InputError(f"A bundled job's {part.suffix} output cannot be checked. Use deflate, gzip or bzip2.")
        yield _CODECS[part.suffix](part.read_bytes()).splitlines()


def _lines(output: Path) -> list[bytes]:
    return [line for part in _parts(output) for line in part]


def _same_digest(found: Numbers, answer: Numbers, things: str) -> str | None:
    if found[0] != answer[0]:
        return f"{found[0]:.0f} {things} in place of {answer[0]:.0f}"
    return None if found[1] == answer[1] else f"the {things} have another checksum"


def sorted_parts(output: Path, answer: Numbers) -> str | None:
    parts = list(_parts(output))
    if any(part != sorted(part) for part in parts):
        return "a file is out of order"
    return _same_digest(line_digest(line for part in parts for line in part), answer, "lines")


def sorted_whole(output: Path, answer: Numbers) -> str | None:
    lines = _lines(output)
    return "the lines are out of order" if lines != sorted(lines) else _same_digest(line_digest(lines), answer, "lines")


def word_counts(output: Path, answer: Numbers) -> str | None:
    pairs = [line.split(b",") for line in _lines(output)]
    return _same_digest(word_digest((word for word, _ in pairs), (int(n) for _, n in pairs)), answer, "words")


def inverted_index(output: Path, answer: Numbers) -> str | None:
    entries = [line.split(b"\t") for line in _lines(output)]
    postings = (np.fromstring(listed.replace(b":", b" "), np.int64, sep=" ") for _, listed in entries)
    weights = (int(pairs[::2] @ pairs[1::2]) for pairs in postings)
    return _same_digest(word_digest((word for word, _ in entries), weights), answer, "terms")


def table(output: Path, answer: Numbers, *, tolerance: float = 1e-9) -> str | None:
    """Rows of numbers, in any order."""
    lines = _lines(output)
    if len(lines) != len(answer):
        return f"{len(lines)} rows in place of {len(answer)}"
    found = np.loadtxt(lines, delimiter=",", ndmin=2)
    close = np.allclose(found[np.lexsort(found.T[::-1])], answer[np.lexsort(answer.T[::-1])], rtol=tolerance, atol=0)
    return None if close else f"the numbers are off by more than {tolerance:g} of their size"
