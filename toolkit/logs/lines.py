"""Cuts a stream of bytes at line ends, so that a log of any size is read in little memory."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from toolkit.errors import InputError
from toolkit.units import MIB

CHUNK_BYTES = MIB // 4
MAX_LINE_BYTES = 64 * MIB


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def whole_lines(chunks: Iterable[bytes], path: object) -> Iterator[bytes]:
    """Blocks that end at a line end. The last holds what follows the last line end, if anything does."""
    pending: list[bytes | memoryview] = []
    size = 0
    for chunk in chunks:
        cut = chunk.rfind(b"\n") + 1
        if cut:
            yield b"".join([*pending, memoryview(chunk)[:cut]])
            pending, size = [], 0
        pending.append(chunk[cut:])
        if (size := size + len(chunk) - cut) > MAX_LINE_BYTES:
            raise InputError(f"{path}: a line is longer than the limit of {MAX_LINE_BYTES // MIB} MB.")
    if size:
        yield b"".join(pending)


class ChunkReader(io.RawIOBase):
    """Chunks, for a reader that wants a file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
