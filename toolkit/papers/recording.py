"""Records afresh what the papers' notebooks read. Each function resumes where it was stopped."""

from collections.abc import Collection, Iterator
from itertools import combinations
from pathlib import Path

from toolkit.colocate.recording import record_pair
from toolkit.colocate.tables import Use
from toolkit.engines import presets
from toolkit.papers.cases import JOBS
from toolkit.space import Space
from toolkit.study.recording import record
from toolkit.study.runner import Say
from toolkit.workloads.catalog import bundled

TRAINING = [
    ("spark/sort", "spark/wordcount"),
    ("spark/join", "mapreduce/terasort"),
    ("spark/join", "spark/pagerank"),
    ("mapreduce/indexer", "mapreduce/sort"),
    ("spark/wordcount", "mapreduce/sort"),
    ("spark/pagerank", "mapreduce/indexer"),
    ("spark/sort", "spark/join"),
    ("spark/pagerank", "spark/wordcount"),
]
TEST = list(combinations(("spark/linearr", "spark/pca", "spark/svm", "spark/kmeans"), 2))


def grid(cores: int, *, yarn: bool = False) -> Space:
    """Gunther's six knobs, at levels around the `cores`. Even one core gets two slots, so that there is a choice."""
    fewer = [1, max(1, cores // 2), max(2, cores)]
    return Space(
        {
            presets.MAP_LIMIT if yarn else presets.MAP_SLOTS: [*fewer, 2 * cores],
            presets.REDUCE_LIMIT if yarn else presets.REDUCE_SLOTS: fewer,
            presets.REDUCES: [*fewer, 2 * cores, 4 * cores],
            presets.SORT_MB: [2, 16, 100],
            presets.OUTPUT_COMPRESSION: [False, True],
            presets.MAP_COMPRESSION: [False, True],
        }
    )


def record_grids(folder: Path, *, size: str, cluster: str | None, points: int | None, say: Say) -> None:
    for job in JOBS:
        engine = bundled(f"mapreduce/{job}", size=size, cluster=cluster)
        space = grid(engine.cores(), yarn=bool(cluster))
        record(engine, output=folder / engine.name, space=space, points=points, say=say)


def record_pairs(folder: Path, *, size: str, say: Say, skip: Collection[str] = ()) -> Iterator[Path]:
    """Gives each table's folder once it is complete. Those named in `skip` are left out."""
    for jobs in TRAINING + TEST:
        if (name := f"{'+'.join(jobs)}-{size}".replace("/", "-")) not in skip:
            first, second = (bundled(job, size=size) for job in jobs)
            use: Use = "test" if jobs in TEST else "training"
            record_pair(first, second, size=size, use=use, output=folder / name, say=say)
            yield folder / name
