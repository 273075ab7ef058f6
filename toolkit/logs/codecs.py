"""Unpacks the codecs that logs come in, told apart by their first bytes."""

import gzip
import io
import struct
import zlib
from collections.abc import Iterator
from compression import zstd
from functools import partial
from typing import IO
from zipfile import BadZipFile

import cramjam

from toolkit.errors import InputError
from toolkit.logs.lines import CHUNK_BYTES
from toolkit.units import GIB, MIB

MAX_UNPACKED_BYTES = 100 * GIB
MAX_RATIO, RATIO_FROM_BYTES = 400, 64 * MIB
_MAX_BLOCK_BYTES = 64 * MIB
_LZ4, _SNAPPY = b"LZ4Block", b"\x82SNAPPY\x00"


def check_size(unpacked: int, packed: int, path: object) -> None:
    if unpacked > min(MAX_UNPACKED_BYTES, max(RATIO_FROM_BYTES, MAX_RATIO * packed)):
        raise InputError(
            f"{path}: it unpacks past the limit: {MAX_RATIO} times its own size, or {MAX_UNPACKED_BYTES // GIB} GB."
        )


def _exactly(file: IO[bytes], count: int) -> bytes:
    if not 0 <= count <= _MAX_BLOCK_BYTES:
        raise ValueError(f"a block of {count} bytes")
    if len(data := file.read(count)) < count:
        raise EOFError
    return data


def _lz4(file: io.BufferedReader) -> Iterator[bytes]:
    """lz4-java's framing. An empty block ends a stream, and another may follow."""
    while file.peek(1):
        magic, token, packed, plain, _checksum = struct.unpack("<8sBiii", _exactly(file, 21))
        if magic != _LZ4 or not 0 <= plain <= _MAX_BLOCK_BYTES:
            raise ValueError("a bad block header")
        block = _exactly(file, packed)
        yield block if token & 0xF0 == 0x10 else bytes(cramjam.lz4.decompress_block(block, output_len=plain))


def _snappy(file: io.BufferedReader) -> Iterator[bytes]:
    """snappy-java's framing. Its header can come again between blocks."""
    while file.peek(1):
        if (head := _exactly(file, 4)) == _SNAPPY[:4]:
            _exactly(file, 12)
            continue
        block = _exactly(file, int.from_bytes(head))
        if cramjam.snappy.decompress_raw_len(block) > _MAX_BLOCK_BYTES:
            raise ValueError("a bad block header")
        yield bytes(cramjam.snappy.decompress_raw(block))


def _chunks(file: io.BufferedReader, path: object) -> Iterator[bytes]:
    magic = file.peek(8)
    if magic.startswith((b"ZV\x00", b"ZV\x01")):
        raise InputError(f"{path}: lzf compression cannot be read. Set spark.eventLog.compression.codec=zstd.")
    if magic.startswith((_LZ4, _SNAPPY)):
        return _lz4(file) if magic.startswith(_LZ4) else _snappy(file)
    stream: io.BufferedIOBase = file
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        stream = zstd.ZstdFile(file)
    elif magic.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=file)
    # read1 hands over what it has before it meets a cut end; read would drop it.
    return iter(partial(stream.read1, CHUNK_BYTES), b"")


def unpack(file: io.BufferedReader, path: object, notes: list[str]) -> Iterator[bytes]:
    """The plain bytes, in chunks. A stream that is cut short ends early, with a note."""
    total = 0
    try:
        for chunk in _chunks(file, path):
            check_size(total := total + len(chunk), file.tell(), path)
            yield chunk
    except EOFError:
        notes.append("The compressed data is cut short.")
    except InputError:
        raise
    except (ValueError, zstd.ZstdError, zlib.error, gzip.BadGzipFile, BadZipFile, cramjam.DecompressionError) as error:
        raise InputError(f"{path}: the compressed data is damaged: {error}.") from None
