"""What tunebook adds to a job: the time a trial takes beyond its command, and `tunebook --help`. Exits 1 on a miss."""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

import toolkit
from toolkit.engines.base import Engine
from toolkit.workloads.catalog import SPARK_JOBS, dataset

LIMIT_SECONDS = 0.3


def help_seconds() -> float:
    began = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("tunebook"), "--help"], capture_output=True, check=True)
    return time.perf_counter() - began


def overhead_seconds(job: Engine | list[str], name: str, trials: int) -> float:
    """The median wall time from one trial's line of progress to the next, less the command's own time."""
    moments: list[float] = []

    def note(line: str) -> None:
        if line.startswith("trial"):
            moments.append(time.perf_counter())

    study = toolkit.tune(job, study=name, trials=trials, pairs=2, say=note)
    spent = [0.0] * trials
    for record in study.records:
        if record.role != "confirm" and record.run and study.header.live:
            spent[record.trial] += record.run.seconds or 0
    return median(after - before - own for before, after, own in zip(moments, moments[1:], spent[1:], strict=False))


with tempfile.TemporaryDirectory() as folder, chdir(folder):
    sort = toolkit.bundled("mapreduce/sort", size="tiny").parsed
    hadoop = ["hadoop", "jar", sort.file, "Sort", sort.arguments[0], "out/{trial}"]
    links = dataset("spark/pagerank", "tiny", 0) / "input"
    spark = ["spark-submit", str(SPARK_JOBS), "pagerank", str(links), "out/{trial}", "3"]
    figures = {
        "tunebook --help": median(help_seconds() for _ in range(20)),
        "a replayed trial": overhead_seconds(toolkit.Replay("sort-grid"), "replay", 96),
        "a MapReduce trial (Sort)": overhead_seconds(hadoop, "hadoop", 10),
        "a Spark trial (PageRank)": overhead_seconds(spark, "spark", 6),
    }
for name, seconds in figures.items():
    print(f"{name:28} {seconds:.3f} s  {'ok' if seconds < LIMIT_SECONDS else 'MISS'}")
sys.exit(max(figures.values()) >= LIMIT_SECONDS)
