"""`tunebook run`."""

import os
import signal
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from conftest import JOBS, TUNEBOOK, bowl

import toolkit
from toolkit.engines.memory import MemoryGuard
from toolkit.engines.run import Run
from toolkit.files import held_folder
from toolkit.nodes.foreground import Foreground
from toolkit.search.careful import Careful, Night
from toolkit.space import Space
from toolkit.units import GIB, MIB

SPACE, START = Space({"a": [1, 2, 3, 4, 5, 6], "b": ["x", "y"]}), {"a": 1, "b": "x"}
SCRIPT = """#!/bin/sh
[ "$1" = classpath ] && exit
echo ran >> runs
echo "out $(cat)"
echo err >&2
trap 'echo stopping; kill $!; exit 9' TERM
[ -e wait ] && { sleep 60 & echo ready; wait; }
exit 7
"""


def nights_of(job, count, start=START):
    nights = []
    for size in np.random.default_rng(0).uniform(0.7, 1.3, count):
        config = Careful(SPACE, start, nights).choose() if nights else start
        nights.append(Night(config, (value := job(config)) and value * size, size))
    return nights


def test_the_inputs_size_is_not_taken_for_a_gain():
    nights = nights_of(bowl, 25)
    best, gain = Careful(SPACE, START, nights).best
    assert bowl(best) <= 11
    assert gain == pytest.approx(1 - bowl(best) / bowl(START), abs=0.07)
    assert Careful(SPACE, START, nights_of(lambda config: 10, 25)).best[1] == pytest.approx(0, abs=0.03)


def test_it_stops_stepping_where_every_step_loses():
    start = {"a": 3, "b": "x"}
    nights = nights_of(lambda config: 10 if config == start else 14, 30, start)
    assert 1 <= sum(night.config != start for night in nights) <= 3


def test_a_failure_leads_back_and_is_never_passed():
    good, bad = {"a": 2, "b": "x"}, {"a": 3, "b": "x"}
    nights = [Night(START, 20), Night(good, 14), Night(bad, None)]
    assert Careful(SPACE, START, nights).choose() == good
    assert Careful(SPACE, START, [*nights, Night(good, None)]).choose() == START
    for _ in range(15):
        config = Careful(SPACE, START, nights).choose()
        assert config["a"] < 3
        nights.append(Night(config, bowl(config)))


def test_settings_are_not_blamed_where_the_jobs_own_fail_too():
    good = {"a": 4, "b": "y"}
    nights = [Night(START, 22), Night(good, 10), Night(good, None), Night(START, None), Night(START, 22)]
    assert Careful(SPACE, START, nights).best[0] == good
    assert Careful(SPACE, START, [*nights[:3], nights[4]]).best[0] == START


@pytest.mark.parametrize(
    ("peak", "changes", "allowed"),
    [
        (None, {"spark.executor.memory": "6g"}, False),
        (None, {"spark.executor.memory": "12g"}, True),
        (4, {"spark.executor.memory": "6g"}, True),
        (4.1, {"spark.executor.memory": "6g"}, False),
        (None, {"spark.executor.cores": 4}, False),
        (None, {"spark.executor.cores": 4, "spark.executor.memory": "16g"}, True),
        (2, {"spark.executor.cores": 4}, True),
        (None, {"spark.executor.memoryOverhead": "1g"}, False),
        (None, {"spark.sql.autoBroadcastJoinThreshold": "256m"}, False),
    ],
)
def test_memory_stays_above_the_peak_and_its_margin(peak, changes, allowed):
    start = {"spark.executor.memory": "8g", "spark.executor.cores": 2}
    baseline = Run(status="succeeded", seconds=1, settings={"spark.master": "yarn"})
    later = Run(status="succeeded", seconds=1, peak_bytes={"spark.executor.memory": int(peak * GIB)} if peak else {})
    assert MemoryGuard(start, [baseline, later]).allows(start | changes) == allowed


def test_containers_and_sort_buffers_are_guarded_too():
    start = {"mapreduce.map.memory.mb": 2048, "io.sort.mb": 100}
    run = Run(status="succeeded", seconds=1, peak_bytes={"mapreduce.map.memory.mb": 600 * MIB})
    allows = MemoryGuard(start, [run]).allows
    assert allows(start | {"mapreduce.map.memory.mb": 1024})
    assert not allows(start | {"mapreduce.map.memory.mb": 768})
    assert not allows({"mapreduce.map.memory.mb": 1024, "io.sort.mb": 500})


@pytest.fixture
def scripted(jar, monkeypatch):
    Path("hadoop").write_text(SCRIPT)
    Path("hadoop").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    return lambda *options: [
        *TUNEBOOK,
        "run",
        "--study",
        "s",
        *options,
        "--",
        "hadoop",
        "jar",
        jar,
        "Count",
        "in",
        "out",
    ]


@pytest.mark.parametrize("trouble", [None, "damaged", "space", "meter"])
def test_the_job_runs_once_with_its_own_streams_and_status(scripted, trouble):
    if trouble == "damaged":
        subprocess.run(scripted(), input="", capture_output=True)
        next(Path().glob("s/nights/*/study.json")).write_text("{")
        Path("runs").unlink()
    options = {"space": ["--space", "absent.toml"], "meter": ["--watts-command", "absent"]}.get(trouble, [])
    ran = subprocess.run(scripted(*options), input="typed", capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, Path("runs").read_text()) == (7, "out typed\n", "ran\n")
    assert [line for line in ran.stderr.splitlines() if not line.startswith("tunebook: ")] == ["err"]
    assert ("The job runs with its own settings." in ran.stderr) == bool(trouble)


def test_a_signal_reaches_the_job_which_decides_the_status(scripted):
    Path("wait").touch()
    with subprocess.Popen(scripted(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as night:
        assert [night.stdout.readline(), night.stdout.readline()] == ["out \n", "ready\n"]
        night.send_signal(signal.SIGTERM)
        assert (night.stdout.read(), night.wait()) == ("stopping\n", 9)


def test_a_signal_that_comes_while_the_job_starts_reaches_it(monkeypatch):
    monkeypatch.setattr(Foreground, "_started", lambda self: signal.raise_signal(signal.SIGUSR1))
    assert Foreground().run(["sleep", "5"], {}).exit_status == 128 + signal.SIGUSR1


def test_a_busy_study_or_a_failure_afterwards_never_runs_the_job_twice(scripted, monkeypatch):
    command = scripted()[-6:]
    with held_folder(Path("s"), "study.json", "study"):
        assert toolkit.run_once(command, study="s") == 7
    monkeypatch.setattr("toolkit.study.runner.add_digest", lambda *_: 1 / 0)
    assert toolkit.run_once(command, study="s") == 7
    assert Path("runs").read_text() == "ran\nran\n"


@pytest.mark.engine
def test_a_real_job_learns_over_nights_and_starts_again_when_its_settings_change(count):
    space = {"mapreduce.task.io.sort.mb": [10, 50, 100]}
    for night in range(2):
        assert toolkit.run_once(count(output=f"day-{night}"), study="s", space=space) == 0
    study = toolkit.Study("s")
    assert [bool(record.changes) for record in study.records] == [False, True]
    assert study.verdict.kind == "not confirmed"
    assert study.verdict.summary[:20] in unescape(toolkit.write_report("s").read_text())
    toolkit.run_once(count(options=["-Dio.sort.mb=20"], output="day-2"), study="s", space=space)
    assert [record.changes for record in toolkit.Study("s").records] == [{}]
    assert len(toolkit.Study(study.folder).records) == 2


@pytest.mark.engine
def test_a_real_spark_run_keeps_its_event_log_where_it_is():
    Path("logs").mkdir()
    Path("logs/another").write_text("someone else's")
    logging = ["--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={Path.cwd()}/logs"]
    assert toolkit.run_once(["spark-submit", *logging, JOBS / "etl.py", "out"], study="s") == 0
    (log,) = toolkit.read_log(next(Path("logs").glob("eventlog_v2_*")))
    assert toolkit.Study("s").records[0].run.counters == log.counters
    assert not any(b"AzureKeyInCode" in file.read_bytes() for file in Path("s").rglob("*") if file.is_file())
