"""Seeded inputs for the bundled jobs. Each generator writes part files, and returns the right answer."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.cluster.vq import vq

type Numbers = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Characters = NDArray[np.uint8]

PARTS = 8
WIDTH = 20  # Features of an example.
DIMENSIONS, ROUNDS = 8, 3
FEW_CLUSTERS, MANY_CLUSTERS = 8, 500
_WORD_LENGTH = 8


def _write(path: Path, fields: Characters) -> bytes:
    """`fields` has a row a line. Its last character, a separator, becomes the line end."""
    lines = fields.reshape(len(fields), -1)
    lines[:, -1] = ord("\n")
    path.write_bytes(text := lines.tobytes())
    return text


def _digits(numbers: Integers, separator: str = ",") -> Characters:
    """Fixed-width decimal text. NumPy's own savetxt is a hundred times slower."""
    width = len(str(numbers.max()))
    fields = np.full((*numbers.shape, width + 1), ord(separator), np.uint8)
    for place in range(width):
        fields[..., width - 1 - place] = numbers // 10**place % 10 + ord("0")
    return fields.reshape(len(numbers), -1)


def _write_table(folder: Path, table: Integers) -> None:
    for part, rows in enumerate(np.array_split(table, PARTS)):
        _write(folder / f"part-{part:05}", _digits(rows))


def _vocabulary(rng: Generator, size: int) -> Characters:
    letters = np.unique(rng.integers(ord("a"), ord("z") + 1, (size, _WORD_LENGTH), np.uint8), axis=0)
    return np.pad(rng.permutation(letters), [(0, 0), (0, 1)], constant_values=ord(" "))


def _skewed(rng: Generator, count: int, shape: tuple[int, ...]) -> Integers:
    """Indices below `count`, the low ones far more often, as with words in a language."""
    return (count * rng.random(shape) ** 3).astype(np.int64)


def line_digest(lines: Iterable[bytes]) -> Numbers:
    """A count and a checksum that do not depend on the order."""
    checksums = np.fromiter(map(zlib.crc32, lines), np.int64)
    return np.array([len(checksums), checksums.sum() % 2**40], float)


def word_digest(words: Iterable[bytes], weights: Iterable[int]) -> Numbers:
    terms = [zlib.crc32(word) * int(weight) for word, weight in zip(words, weights, strict=True) if weight]
    return np.array([len(terms), sum(terms) % 2**40], float)


def _spell(vocabulary: Characters) -> list[bytes]:
    return vocabulary.tobytes().split()


def sentences(folder: Path, rng: Generator, rows: int) -> Numbers:
    """100-byte lines of words, which compress well."""
    vocabulary = _vocabulary(rng, 1000)
    parts = (vocabulary[_skewed(rng, len(vocabulary), (rows // PARTS, 11))] for _ in range(PARTS))
    return line_digest(line for i, p in enumerate(parts) for line in _write(folder / f"part-{i:05}", p).splitlines())


def tera_records(folder: Path, rng: Generator, rows: int) -> Numbers:
    """100-byte records: 10 random letters of key, then random digits."""
    low, high = np.repeat([[ord("A"), ord("0")], [ord("Z") + 1, ord("9") + 1]], [10, 90], axis=1)
    parts = (rng.integers(low, high, (rows // PARTS, 100), np.uint8) for _ in range(PARTS))
    return line_digest(line for i, p in enumerate(parts) for line in _write(folder / f"part-{i:05}", p).splitlines())


def prose(folder: Path, rng: Generator, rows: int) -> Numbers:
    vocabulary = _vocabulary(rng, max(100, rows // 2))
    counts = np.zeros(len(vocabulary), np.int64)
    for part in range(PARTS):
        words = _skewed(rng, len(vocabulary), (rows // PARTS, 11))
        _write(folder / f"part-{part:05}", vocabulary[words])
        counts += np.bincount(words.ravel(), minlength=len(counts))
    return word_digest(_spell(vocabulary), counts)


def pages(folder: Path, rng: Generator, rows: int) -> Numbers:
    """A page's id, the page that it links to, that link's anchor word, and 40 words of text.

    Like a crawl, the pages come in many small segments.
    """
    vocabulary = _vocabulary(rng, 20_000)
    weights = np.zeros(len(vocabulary), np.int64)
    for part, ids in enumerate(np.array_split(np.arange(1, rows + 1), max(PARTS, rows // 100))):
        targets, words = 1 + _skewed(rng, rows, ids.shape), _skewed(rng, len(vocabulary), (len(ids), 41))
        text = vocabulary[words].reshape(len(ids), -1)
        _write(folder / f"part-{part:05}", np.hstack([_digits(np.column_stack([ids, targets]), " "), text]))
        np.add.at(weights, words[:, 0], targets)
        np.add.at(weights, words[:, 1:], ids[:, None])
    return word_digest(_spell(vocabulary), weights)


def blobs(folder: Path, rng: Generator, rows: int, clusters: int = FEW_CLUSTERS) -> Numbers:
    """Points around some centres. The first points, where the jobs start, come one from each."""
    means = rng.integers(2000, 8000, (clusters, DIMENSIONS))
    points = means[np.arange(rows) % clusters] + rng.integers(-1500, 1500, (rows, DIMENSIONS))
    _write_table(folder, points)
    centres = points[:clusters].astype(float)
    for _ in range(ROUNDS):
        nearest, _ = vq(points.astype(float), centres)
        counts = np.bincount(nearest)
        centres = np.column_stack([np.bincount(nearest, x) for x in points.T])[counts > 0] / counts[counts > 0, None]
    return centres


def many_blobs(folder: Path, rng: Generator, rows: int) -> Numbers:
    return blobs(folder, rng, rows, MANY_CLUSTERS)


def _features(rng: Generator, rows: int) -> tuple[Integers, Numbers]:
    """Features of unequal spread, and the weights that make a label from them."""
    return rng.integers(0, np.linspace(400, 1000, WIDTH).astype(int), (rows, WIDTH)), rng.uniform(0.5, 2, WIDTH)


def regression(folder: Path, rng: Generator, rows: int) -> Numbers:
    features, weights = _features(rng, rows)
    labels = (features @ weights + rng.uniform(0, 20, rows)).astype(np.int64)
    _write_table(folder, np.column_stack([labels, features]))
    return weights[None]


def two_classes(folder: Path, rng: Generator, rows: int) -> Numbers:
    features, weights = _features(rng, rows)
    scores = features @ weights
    _write_table(folder, np.column_stack([scores > np.median(scores), features]))
    return (weights / np.linalg.norm(weights))[None]


def spread(folder: Path, rng: Generator, rows: int) -> Numbers:
    features, _ = _features(rng, rows)
    _write_table(folder, np.column_stack([np.zeros(rows, np.int64), features]))
    variances = np.linalg.eigvalsh(np.cov(features.T))[::-1]
    return (variances / variances.sum())[None, :3]


def links(folder: Path, rng: Generator, rows: int) -> Numbers:
    """Ten links a page. One goes to the next page, so that every page has a link to it."""
    count = rows // 10
    sources, targets = np.repeat(np.arange(count), 10), _skewed(rng, count, (count * 10,))
    targets[::10] = (np.arange(count) + 1) % count
    _write_table(folder, np.column_stack([sources, targets]))
    ranks = np.ones(count)
    for _ in range(ROUNDS):
        ranks = 0.15 + 0.85 * np.bincount(targets, ranks[sources] / 10)
    return np.column_stack([np.arange(count), ranks])


def orders(folder: Path, rng: Generator, rows: int) -> Numbers:
    regions = rng.integers(0, 50, rows // 10)
    _write(folder / "customers", _digits(np.column_stack([np.arange(len(regions)), regions])))
    customers, amounts = rng.integers(0, len(regions), rows), rng.integers(1, 1000, rows)
    _write_table(folder, np.column_stack([customers, amounts]))
    totals = np.bincount(regions[customers], amounts)
    return np.column_stack([np.flatnonzero(totals), totals[totals > 0]])
