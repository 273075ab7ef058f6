import csv
import json
from compression import zstd
from pathlib import Path

import pytest
from conftest import Scripted

from toolkit import compare, diagnose, gunther_class, job_table, read_log, scaling, tune
from toolkit.classify.gunther import clustered_threshold
from toolkit.classify.spark_remedies import more_heap, more_overhead
from toolkit.classify.timeline import Timeline
from toolkit.cli import main
from toolkit.engines.presets import MAP_COMPRESSION, MAP_SLOTS, OUTPUT_COMPRESSION, SORT_MB
from toolkit.logs.spark_settings import container_bytes
from toolkit.shipped import DATA

FAULTS = DATA / "logs/faults"
FIRST = {
    "spark-spill": ("spill", "spark.sql.shuffle.partitions"),
    "spark-gc": ("garbage collection", "spark.driver.memory"),
    "spark-skew": ("skew", None),
    "spark-straggler": ("stragglers", None),
    "spark-tiny-tasks": ("tiny tasks", "spark.sql.shuffle.partitions"),
    "spark-few-tasks": ("too few tasks", "spark.sql.shuffle.partitions"),
    "spark-idle-cores": ("idle cores", "spark.task.cpus"),
    "spark-unused-memory": ("unused memory", "spark.driver.memory"),
    "spark-retries": ("retries", None),
    "spark-out-of-memory": ("out of memory", "spark.driver.memory"),
    "spark-small-files": ("small files", None),
    "spark-driver": ("driver", None),
    "mapreduce-small-files": ("small files", SORT_MB),
    "mapreduce-spill": ("spill", SORT_MB),
    "mapreduce-tiny-tasks": ("tiny tasks", "mapreduce.input.fileinputformat.split.maxsize"),
}


def fault(name):
    return read_log(FAULTS / f"{name}.zstd")[0]


@pytest.mark.parametrize("name", FIRST)
def test_a_run_built_to_have_a_fault_shows_it_first(name):
    first = diagnose(job := fault(name))[0]
    assert (first.kind, next(iter(first.settings), None)) == FIRST[name]
    assert first.settings or "the code must change" in first.advice
    assert Timeline(job).breakdown().sum() == pytest.approx(job.seconds)


@pytest.mark.parametrize("name", ["spark-healthy", "mapreduce-healthy"])
def test_a_healthy_run_shows_none(name):
    assert diagnose(fault(name)) == []


def test_waiting_for_the_shuffle_is_found():
    # One machine has no network to wait for, so the wait is written into a real log.
    job = fault("spark-few-tasks")
    job.stages["shuffleFetchWaitTime"] = job.stages.executorRunTime * 9 // 10
    assert {f.kind: f.settings for f in diagnose(job)}["shuffle wait"] == {"spark.reducer.maxSizeInFlight": "96m"}


@pytest.mark.parametrize("memory", ["1g", "3072", "7g", "20G"])
@pytest.mark.parametrize("more", [{}, {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "2g"}])
def test_memory_settings_fit_the_container(memory, more):
    job = fault("spark-gc")
    job.settings |= {"spark.master": "yarn", "spark.executor.memory": memory} | more
    before = container_bytes(job.settings, "executor")
    assert more_heap(job)
    assert container_bytes(job.settings | more_heap(job), "executor") <= max(before, 8 << 30)
    assert more_overhead(job.settings)
    assert container_bytes(job.settings | more_overhead(job.settings), "executor") == pytest.approx(before, abs=1 << 20)


def paste(**counters):
    lines = [f"Counters: {len(counters)}", *(f"{name}={value}" for name, value in counters.items())]
    Path("paste.txt").write_text("\n".join(lines) + "\n")
    return read_log("paste.txt")[0]


def test_a_larger_sort_buffer_comes_with_a_heap_and_container_that_hold_it():
    records = {"MAP_OUTPUT_RECORDS": 10**8, "REDUCE_INPUT_RECORDS": 10**8, "SPILLED_RECORDS": 3 * 10**8}
    job = paste(**records, MAP_OUTPUT_BYTES=10**10, TOTAL_LAUNCHED_MAPS=20, MILLIS_MAPS=9 * 10**5, MILLIS_REDUCES=10**5)
    (finding,) = diagnose(job)
    buffer, container, heap = finding.settings.values()
    assert finding.seconds is None
    assert 580 / 0.8 < int(buffer) < int(heap[4:-1]) / 1.5 < int(container) / 1.5


@pytest.mark.parametrize(
    ("spilled", "written", "name", "ruled_out"),
    [(200, 100, "C1", 0), (200, 1, "C2", 1), (2, 1, "C3", 4), (2, 100, "C4", 3)],
)
def test_gunthers_classes(spilled, written, name, ruled_out):
    counters = {"MAP_INPUT_RECORDS": 100, "REDUCE_INPUT_RECORDS": 100, "FILE_BYTES_READ": 10**6, "HDFS_BYTES_READ": 1}
    kind = gunther_class(counters | {"SPILLED_RECORDS": spilled, "S3A_BYTES_READ": 99, "S3A_BYTES_WRITTEN": written})
    assert (kind.m1, kind.m2, kind.name, len(kind.ruled_out)) == (spilled / 200, written / 100, name, ruled_out)


def test_missing_counters_give_no_class_and_rule_nothing_out():
    kind = gunther_class({"MAP_INPUT_RECORDS": 100, "SPILLED_RECORDS": 10})
    assert (kind.m1, kind.m2, kind.name, kind.ruled_out) == (None, None, None, ())


def test_the_bundled_mapreduce_jobs_fall_in_classes():
    table = job_table(read_log(DATA / "logs/bundled"))
    classes = dict(zip((Path(path).stem for path in table.path), table["class"], strict=True))
    assert [classes[f"mapreduce-{name}"] for name in ("sort", "terasort", "kmeans")] == ["C1", "C1", "C3"]


def test_clustering_finds_the_gap_or_keeps_the_default():
    assert clustered_threshold([0, 0.05, 0.1, 0.6, 0.7, 50, None]) == pytest.approx(0.35)
    assert clustered_threshold([0.7, 0.75, 0.95, 1, 2]) == clustered_threshold([0, 0, 0, 0]) == 0.5


@pytest.mark.parametrize(("method", "searched"), [("gunther", 1), ("random", 4)])
def test_only_gunther_searches_the_reduced_space(method, searched):
    counters = {"MAP_INPUT_RECORDS": 100, "SPILLED_RECORDS": 0, "BYTES_READ": 100, "BYTES_WRITTEN": 1}
    engine = Scripted(lambda config: {"seconds": 1, "counters": counters})
    engine.start = dict.fromkeys([MAP_SLOTS, SORT_MB, MAP_COMPRESSION, OUTPUT_COMPRESSION], 1)
    study = tune(engine, space={name: [1, 2] for name in engine.start}, method=method, say=None)
    assert len(study.space.knobs) == searched
    assert len(study.trials) == 2**searched


def test_the_estimate_for_one_slot_is_near_a_real_run_with_one():
    estimate = scaling(fault("spark-healthy"), [1, 2, 100, 1000]).seconds
    assert estimate[0] == pytest.approx(fault("spark-idle-cores").seconds, rel=0.3)
    assert estimate[1] == pytest.approx(fault("spark-healthy").seconds)
    assert estimate[2] == estimate[3]


def test_comparing_runs_names_the_setting_and_the_time():
    found = compare(fault("spark-healthy"), fault("spark-idle-cores"))
    assert found.settings.after.to_dict() == {"spark.task.cpus": "2"}
    assert found.time.change.sum() == pytest.approx(fault("spark-idle-cores").seconds - fault("spark-healthy").seconds)


def test_inspect_prints_text_and_json(capsys):
    path = str(FAULTS / "spark-tiny-tasks.zstd")
    assert main(["inspect", path]) == 0
    assert "Try: --conf spark.sql.shuffle.partitions=4" in capsys.readouterr().out
    assert main(["inspect", path, "--json", "--executors", "3"]) == 0
    (job,) = json.loads(capsys.readouterr().out)["jobs"]
    assert (job["findings"][0]["kind"], job["scaling"][0]["cores"]) == ("tiny tasks", 3)
    assert main(["inspect", path, "--json", "--compare", str(FAULTS / "spark-healthy.zstd")]) == 0
    assert json.loads(capsys.readouterr().out)["time"][0]["change"] < 0
    assert main(["inspect", "nowhere"]) == 2
    assert capsys.readouterr().err == "tunebook: nowhere: No such file or directory.\n"


def test_names_stay_text_and_secrets_stay_out_of_every_output(capsys):
    Path("logs").mkdir()
    log = zstd.decompress((FAULTS / "spark-skew.zstd").read_bytes())
    name = json.dumps("=1+1 <img src=x> \x1b[2J ftp://me:hunter22@host").encode()
    for file in ("a", "b"):
        Path("logs", file).write_bytes(log.replace(b'"heavy_key"', name))
    Path("logs/bad").write_text("what?")
    assert main(["inspect", "logs", "--csv", "jobs.csv", "--report", "all.html", "--threshold", "auto"]) == 0
    assert main(["inspect", "logs/a", "--compare", "logs/b", "--report", "one.html"]) == 0
    out, err = capsys.readouterr()
    assert "logs/bad: unknown format" in err
    assert "\x1b" not in out
    assert next(csv.DictReader(Path("jobs.csv").read_text().splitlines()))["name"].startswith("'=1+1")
    pages = [Path(page).read_text() for page in ("all.html", "one.html")]
    assert all("&lt;img src=x&gt;" in page and "<img src=x>" not in page for page in pages)
    assert "hunter22" not in "".join([*pages, out, Path("jobs.csv").read_text()])


@pytest.mark.parametrize("notebook", ["inspect_log", "classification"])
def test_the_notebooks_run_with_no_arguments(notebook):
    assert main(["report", "--notebook", notebook]) == 0
    assert "Tasks, coloured by stage" in Path(f"{notebook}.html").read_text()
