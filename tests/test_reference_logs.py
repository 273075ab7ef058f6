"""The readers, on other people's real files, against the answers of Spark's History Server and Hadoop's parser."""

import csv
import json
import random
import re
from pathlib import Path

import pytest
from conftest import SHARED, needs_shared

from toolkit import InputError, diagnose, gunther_class, read_log, scaling
from toolkit.classify.timeline import Timeline
from toolkit.logs.spark_events import METRICS
from toolkit.logs.spark_settings import container_bytes
from toolkit.units import GIB

pytestmark = needs_shared
FORMATS = SHARED / "formats"
SPARK, HISTORY = FORMATS / "spark-eventlog", FORMATS / "hadoop-jhist"
REFUSED = {
    ".lzf": "lzf",
    "malformed_json": "damaged",
    "testhistory": "damaged",
    "timberlake": "damaged",
    "appstatus": "empty",
}
MANIFEST = list(csv.DictReader((FORMATS / "MANIFEST.csv").read_text().splitlines())) if SHARED.is_dir() else []
OURS = [r for r in MANIFEST if r["file"].startswith(("config", "hadoop", "spark")) and "/expected/" not in r["file"]]


def answer(name):
    return json.loads((SPARK / "expected" / name).read_text())


def names(pattern, folder):
    return sorted(path.name for path in folder.glob(pattern))


@pytest.mark.parametrize("row", OURS, ids=lambda row: row["file"])
def test_each_file_reads_or_is_refused(row):
    if cause := next((cause for part, cause in REFUSED.items() if part in row["file"]), None):
        with pytest.raises(InputError, match=cause):
            read_log(FORMATS / row["file"])
        return
    (job,) = read_log(FORMATS / row["file"])
    if ending := re.search(r"(has|NO) ApplicationEnd", row["notable"]):
        assert (job.status == "incomplete") == (ending[1] == "NO")
    if row["file"].startswith("hadoop-console"):
        assert len(job.counters) == int(re.search(r"Counters: (\d+)", (FORMATS / row["file"]).read_text())[1])
    if row["file"].endswith((".conf", ".xml")):
        assert job.settings
    timeline = Timeline(job)
    assert timeline.breakdown().sum() == pytest.approx(timeline.seconds)
    assert scaling(job).seconds.is_monotonic_decreasing
    for finding in diagnose(job):
        assert 0 <= finding.share <= 1
        before, after = (container_bytes(job.settings | more, "executor") for more in ({}, finding.settings))
        assert after <= max(before, 8 * GIB)


@pytest.mark.parametrize("name", names("*.stage*.json", SPARK / "expected"))
def test_stage_totals_equal_the_history_servers(name):
    (job,) = read_log(SPARK / "apache" / name.partition(".")[0])
    expected, stages = answer(name), job.stages.set_index(["stage", "stage_attempt"])
    for stage in expected if isinstance(expected, list) else [expected]:
        ours = stages.loc[stage["stageId"], stage["attemptId"]][list(METRICS)].fillna(0)
        assert ours.to_dict() == {metric: stage[metric] for metric in METRICS}


@pytest.mark.parametrize("name", names("*.executors.json", SPARK / "expected"))
def test_executor_totals_equal_the_history_servers(name):
    tasks = read_log(SPARK / "apache" / name.partition(".")[0])[0].tasks
    for executor in answer(name):
        outcomes = list(tasks.outcome[tasks.executor == executor["id"]])
        assert [outcomes.count("succeeded"), outcomes.count("failed")] == [
            executor["completedTasks"],
            executor["failedTasks"],
        ]


def test_durations_equal_the_history_servers():
    listed = {
        (app["id"], a["startTimeEpoch"]): a["duration"]
        for app in answer("application_list.json")
        for a in app["attempts"]
    }
    jobs = [job for job in read_log(SPARK / "apache") if (job.id, job.started_ms) in listed and job.seconds]
    assert len(jobs) >= 10
    assert all(round(job.seconds * 1000) == listed[job.id, job.started_ms] for job in jobs)


@pytest.mark.parametrize("folder", ["db_sim_eventlog", "eventlog_v2_local-1623876083964"])
def test_rolling_folders(folder):
    (job,) = read_log(SPARK / "rapids" / folder)
    assert (job.id, job.seconds, job.notes) == ("local-1623876083964", 133.857, [])


@pytest.mark.parametrize("codec", ["lz4", "snappy", "zstd"])
def test_sparks_own_codecs(codec):
    name = "app-20200706201101-0003"
    assert (
        read_log(SPARK / f"derived-codecs/{name}.{codec}")[0].counters == read_log(SPARK / "apache" / name)[0].counters
    )
    assert read_log(SPARK / f"derived-codecs/{name}.{codec}.inprogress")[0].status == "incomplete"


HISTORIES = [row for row in OURS if ".expected.json" in row["expected"]]


@pytest.mark.parametrize("row", HISTORIES, ids=lambda row: row["file"])
def test_histories_equal_hadoops_own_parser(row):
    expected = json.loads((FORMATS / row["expected"].rpartition("; ")[2]).read_text())
    (job,) = read_log(FORMATS / row["file"])
    assert (job.id, job.status) == (expected["job"], expected["status"].lower())
    assert job.seconds == (expected["finish"] - expected["launch"]) / 1000
    assert job.counters == {name: n for group in expected["total"].values() for name, n in group.items()}


@pytest.mark.parametrize("row", HISTORIES, ids=lambda row: row["file"])
def test_cut_and_corrupted_histories(row):
    data, rng = (FORMATS / row["file"]).read_bytes(), random.Random(0)
    for _ in range(20):
        Path("cut").write_bytes(data[: len(data) - rng.randrange(20, 300)])
        assert read_log("cut")[0].status == "incomplete"
        at = rng.randrange(len(data))
        Path("bad").write_bytes(data[:at] + rng.randbytes(8) + data[at + 8 :])
        try:
            assert read_log("bad")[0].engine == "mapreduce"
        except InputError as error:
            assert str(error).startswith("bad: ")


def test_a_history_takes_the_configuration_beside_it():
    (job,) = read_log(next(HISTORY.glob("*QuasiMonteCarlo*.jhist")))
    assert job.settings["mapreduce.job.reduces"] == "1"


def test_m2_counts_every_file_system_but_the_local_one():
    (job,) = read_log(FORMATS / "hadoop-console/h2-emr-s3n.txt")
    assert gunther_class(job.counters).m2 == 102_484 / (472 + 13_998_750)
