import shutil
from pathlib import Path

import numpy as np
import pytest

from toolkit import bundled
from toolkit.engines.from_command import engine_for
from toolkit.engines.presets import MAP_COMPRESSION, MAP_SLOTS, OUTPUT_COMPRESSION, REDUCES
from toolkit.workloads.catalog import SPARK_JOBS, WORKLOADS, dataset

SPARK = [name for name in WORKLOADS if name.startswith("spark/")]
MAPREDUCE = [name for name in WORKLOADS if name not in SPARK]


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_seed_decides_the_data(name):
    def generate(folder, seed):
        Path(folder).mkdir()
        WORKLOADS[name].generate(Path(folder), np.random.default_rng(seed), 1000)
        return Path(folder, "part-00003").read_bytes()

    assert generate("a", 1) == generate("b", 1) != generate("c", 2)


@pytest.mark.engine
@pytest.mark.parametrize("name", MAPREDUCE)
def test_mapreduce_jobs_give_the_right_answer(name):
    run = bundled(name, size="tiny").run({MAP_SLOTS: 2, REDUCES: 3, MAP_COMPRESSION: True, OUTPUT_COMPRESSION: True})
    assert (run.status, run.reason, run.ineffective) == ("succeeded", None, {})


@pytest.mark.engine
def test_a_wrong_answer_fails_the_run():
    run = bundled("mapreduce/sort", size="tiny").run({REDUCES: 0})
    assert run.reason == "Wrong output: a file is out of order."


@pytest.mark.engine
def test_a_bundled_spark_job_runs_by_itself():
    assert bundled("spark/wordcount", size="tiny").run({}).status == "succeeded"


@pytest.fixture(scope="module")
def spark_outputs(tmp_path_factory):
    """All the jobs in one JVM, whose start would otherwise be most of the suite's time."""
    folder = tmp_path_factory.mktemp("spark")
    shutil.copy(SPARK_JOBS, folder)
    lines = ["import jobs", "spark = jobs.SparkSession.builder.getOrCreate()"]
    for name in SPARK:
        job = WORKLOADS[name]
        arguments = [job.program, dataset(name, "tiny", 0) / "input", folder / name, *job.arguments]
        lines.append(f"jobs.run(spark, *{list(map(str, arguments))})")
    (folder / "all.py").write_text("\n".join(lines))
    run = engine_for(["spark-submit", folder / "all.py"], safe_to_rerun=True).run({"spark.sql.shuffle.partitions": 3})
    assert run.status == "succeeded", run.detail
    return folder


@pytest.mark.engine
@pytest.mark.parametrize("name", SPARK)
def test_spark_jobs_give_the_right_answer_and_their_checks_can_fail(name, spark_outputs):
    check, output = WORKLOADS[name].check, spark_outputs / name
    assert check(output, np.load(dataset(name, "tiny", 0) / "answer.npy")) is None
    assert check(output, np.load(dataset(name, "tiny", 1) / "answer.npy"))
