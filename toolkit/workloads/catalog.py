"""The bundled jobs, ready to run."""

import hashlib
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from toolkit.engines import runtime
from toolkit.engines.cluster.hadoop import Hadoop
from toolkit.engines.live import TRIAL, LiveEngine, scratch_folder
from toolkit.engines.mapreduce import FRAMEWORK, MapReduce
from toolkit.engines.spark import Spark
from toolkit.errors import InputError, TunebookError, unknown
from toolkit.workloads import checks
from toolkit.workloads import generators as make
from toolkit.workloads.generators import DIMENSIONS, FEW_CLUSTERS, MANY_CLUSTERS, ROUNDS, WIDTH, Numbers
from toolkit.workloads.on_hdfs import MapReduceOnHdfs, OnHdfs, SparkOnHdfs, Staging

SIZES = {"tiny": 0.005, "brief": 0.125, "small": 1, "large": 3}
_HEAPS = {("spark/pca", "large"): "2g"}  # Where Spark's default heap runs out.
SPARK_JOBS = Path(__file__).parent / "spark/jobs.py"


@dataclass(frozen=True)
class Workload:
    program: str
    generate: Callable[[Path, np.random.Generator, int], Numbers]
    rows: int  # At the size "small".
    check: Callable[[Path, Numbers], str | None]
    arguments: tuple[int, ...] = ()


WORKLOADS = {
    "mapreduce/sort": Workload("Sort", make.sentences, 1_600_000, checks.sorted_parts),
    "mapreduce/terasort": Workload("TeraSort", make.tera_records, 1_600_000, checks.sorted_whole),
    "mapreduce/kmeans": Workload("KMeans", make.many_blobs, 800_000, checks.table, (MANY_CLUSTERS, ROUNDS)),
    "mapreduce/indexer": Workload("Indexer", make.pages, 12_000, checks.inverted_index),
    "spark/linearr": Workload(
        "linear_regression", make.regression, 2_000_000, partial(checks.table, tolerance=0.01), (WIDTH,)
    ),
    "spark/pca": Workload("pca", make.spread, 4_000_000, partial(checks.table, tolerance=1e-6), (WIDTH,)),
    "spark/svm": Workload("svm", make.two_classes, 2_000_000, partial(checks.table, tolerance=0.2), (WIDTH,)),
    "spark/kmeans": Workload("kmeans", make.blobs, 6_000_000, checks.table, (DIMENSIONS, FEW_CLUSTERS, ROUNDS)),
    "spark/pagerank": Workload("pagerank", make.links, 4_000_000, checks.table, (ROUNDS,)),
    "spark/sort": Workload("sort", make.tera_records, 8_000_000, checks.sorted_whole),
    "spark/wordcount": Workload("wordcount", make.prose, 4_000_000, checks.word_counts),
    "spark/join": Workload("join", make.orders, 24_000_000, checks.table),
}


def _cached(name: str, sources: list[Path], build: Callable[[Path], None]) -> Path:
    """A folder that is built once for each version of `sources`, and appears whole or not at all."""
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
    folder = Path(os.environ.get("TUNEBOOK_CACHE") or user_cache_path("tunebook"), f"{name}-{version}").absolute()
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            build(draft)
            with suppress(OSError):  # Another process got there first.
                draft.rename(folder)
    return folder


def build_jar(sources: list[Path], jar: Path) -> None:
    """Compiles against pyspark's Hadoop for Java 17, which clusters run."""
    with tempfile.TemporaryDirectory() as classes, zipfile.ZipFile(jar, "w") as archive:
        options = ["--release", "17", "-proc:none", "-cp", runtime.hadoop_class_path(), "-d", classes]
        compiled = subprocess.run([runtime.java_tool("javac"), *options, *sources], capture_output=True, text=True)
        if compiled.returncode:
            raise TunebookError(f"javac failed:\n{compiled.stderr}")
        for file in sorted(Path(classes).rglob("*.class")):
            archive.writestr(zipfile.ZipInfo(str(file.relative_to(classes))), file.read_bytes())


def dataset(name: str, size: str, seed: int) -> Path:
    """A folder with the job's `input` and its `answer.npy`."""
    workload = WORKLOADS[name]
    rows = round(workload.rows * SIZES[size])

    def generate(folder: Path) -> None:
        (folder / "input").mkdir()
        np.save(folder / "answer.npy", workload.generate(folder / "input", np.random.default_rng(seed), rows))

    return _cached(f"{workload.generate.__name__}-{rows}-{seed}", [Path(make.__file__)], generate)


def bundled(name: str, *, size: str = "small", seed: int = 0, cluster: str | None = None) -> LiveEngine:
    """A bundled job, such as "mapreduce/sort". Its data is generated on first use, and each run's output is checked.

    With `cluster`, "yarn" or a Spark master's address, it runs there and keeps its data in HDFS.
    """
    if (name := name.lower()) not in WORKLOADS:
        raise unknown("job", name, WORKLOADS)
    if size not in SIZES:
        raise unknown("size", size, SIZES)
    is_spark = name.startswith("spark/")
    if cluster and cluster != "yarn" and not (is_spark and cluster.startswith("spark://")):
        raise InputError(f"{name} runs on the cluster yarn{' or spark://HOST:PORT' * is_spark}, not on {cluster!r}.")
    workload, data = WORKLOADS[name], dataset(name, size, seed)
    staging = Staging(data) if cluster else None
    places = staging.places if staging else [f"file://{data}/input", f"file://{scratch_folder(TRIAL)}/output"]
    arguments = [workload.program, *places, *map(str, workload.arguments)]

    def check(output: Path) -> str | None:
        if staging:
            staging.fetch(output)
        return workload.check(output, np.load(data / "answer.npy"))

    engine: LiveEngine
    if is_spark:
        heap = [f"--{'executor' if cluster else 'driver'}-memory", _HEAPS[name, size]] if (name, size) in _HEAPS else []
        words = ["spark-submit", "--master", cluster or "local[*]", *heap, str(SPARK_JOBS), *arguments]
        engine = (SparkOnHdfs if cluster else Spark)(words, check=check)
    else:
        sources = sorted(Path(__file__).with_name("java").glob("*.java"))
        jar = _cached("jobs", sources, lambda folder: build_jar(sources, folder / "jobs.jar")) / "jobs.jar"
        if bool(cluster) != (Hadoop().setting(FRAMEWORK) == "yarn"):
            arguments[1:1] = ["-D", f"{FRAMEWORK}={cluster or 'local'}"]
        kind, words = MapReduceOnHdfs if cluster else MapReduce, ["hadoop", "jar", str(jar), *arguments]
        engine = kind(words, tune_output_compression=True, tune_single_reducer=True, check=check)
    if staging and isinstance(engine, OnHdfs):
        if not engine.manager:
            raise InputError("Found no YARN. Put your `hadoop` command on PATH, with the cluster's configuration.")
        engine.staging = staging
    engine.name, engine.origin = name.replace("/", "-"), f"{name}, size {size}, seed {seed}"
    return engine
