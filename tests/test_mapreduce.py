import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import TUNEBOOK, processes_of

from toolkit import Study, TunebookError, gunther_space, tune
from toolkit.engines.from_command import engine_for
from toolkit.engines.live import scratch_folder
from toolkit.engines.presets import OUTPUT_COMPRESSION, REDUCES, SORT_MB
from toolkit.logs.configs import read_xml

pytestmark = pytest.mark.engine
FAULT = "mapreduce.test.fault"


def test_a_capped_trial_leaves_no_process_no_secret_and_deletes_nothing(count):
    Path("out-mine").write_text("not ours")
    said = []
    command = count(options=["-D", "fs.azure.account.key.shop=AzureKey/42=="])
    study = tune(command, space={FAULT: ["sleep"]}, say=said.append)
    assert list(study.trials.outcome) == ["succeeded", "capped"]
    assert "Any table or database that the job writes is written on every run" in said[0]
    assert not processes_of(study.header.id)
    assert not list(scratch_folder("").parent.glob(f"tunebook-{study.header.id}-*"))
    assert Path("out-mine").read_text() == "not ours"
    assert Path(f"out-{study.header.id}-0/part-r-00000").exists()
    stored = "".join(file.read_text() for file in study.folder.rglob("*") if file.is_file())
    assert "Connecting with <secret>" in stored
    assert "AzureKey" not in stored + "".join(said)


def test_different_output_and_failure_keep_their_reasons(count):
    # Cost has no cap, so a slow machine cannot turn these into capped runs.
    study = tune(count(), space={FAULT: ["drop", "throw"]}, objective="cost", say=None)
    trials = study.trials.set_index(FAULT)
    assert (trials.outcome["drop"], trials.outcome["throw"]) == ("different output", "failed")
    assert "asked to fail" in trials.reason["throw"]
    assert study.verdict.kind == "no significant gain"


def test_a_hung_run_without_trial_is_said_plainly(count):
    said = []
    command = count(options=["-D", f"{FAULT}=sleep"], output="out")
    with pytest.raises(TunebookError, match="hung"):
        tune(command, safe_to_rerun=True, timeout=3, say=said.append)
    assert "The last run did not finish" in said[-1]


def test_settings_are_read_back_and_no_shell_reads_them(count):
    hostile = "$(touch hacked); `touch hacked` *"
    run = engine_for(count("override")).run({SORT_MB: 50, "mapred.reduce.tasks": 3, "mapreduce.test.note": hostile})
    assert (run.status, run.input_records, run.output_records) == ("succeeded", 100, 7)
    assert run.ineffective == {SORT_MB: "the job or a final property sets it to 17"}
    assert (run.settings[REDUCES], run.settings["mapreduce.test.note"]) == ("3", hostile)
    assert not Path("hacked").exists()


def test_changing_the_output_files_is_opt_in(count):
    baseline = engine_for(count()).run({})

    def left_out(**options):
        return {name for name in gunther_space().knobs if engine_for(count(), **options).objection(name, baseline)}

    assert {REDUCES, OUTPUT_COMPRESSION} <= left_out()
    assert OUTPUT_COMPRESSION in left_out(tune_single_reducer=True)
    assert not left_out(tune_single_reducer=True, tune_output_compression=True)


def test_a_map_only_job_never_gets_reducers(count):
    engine = engine_for(count("map-only"), tune_single_reducer=True)
    baseline = engine.run({})
    assert baseline.output_records == 100
    assert "changes its answer" in engine.objection(REDUCES, baseline)


def test_a_job_without_toolrunner_is_never_given_options(count):
    with pytest.raises(TunebookError, match=r"(?s)No knob takes effect.*ToolRunner"):
        tune(count(main="Count$Plain"), study="s", say=None)
    assert len(Study("s").records) == 1


@pytest.mark.parametrize(
    ("quirk", "fault", "status", "reason"),
    [
        ("quiet", "none", "succeeded", ""),
        ("detach", "sleep", "failed", "returned before its job ended"),
        ("careless", "throw", "failed", "failed, though the command did not"),
    ],
)
def test_exit_status_0_is_not_taken_on_trust(count, quirk, fault, status, reason):
    run = engine_for(count(quirk)).run({FAULT: fault})
    assert run.status == status
    assert reason in (run.reason or "")
    assert run.output_records == (7 if status == "succeeded" else None)


def test_a_failing_baseline_stops_with_the_jobs_error(count):
    command = count()
    Path("in.txt").unlink()
    done = subprocess.run([*TUNEBOOK, "tune", "--", *command], capture_output=True, text=True)
    assert done.returncode == 1
    assert "Input path does not exist" in done.stderr.splitlines()[0]
    assert len(Study("study-count").records) == 1


def test_the_users_own_hadoop_comes_first(count, monkeypatch):
    Path("bin").mkdir()
    Path("bin/hadoop").write_text(f'#!/bin/sh\ntouch used\nexec {shlex.join(TUNEBOOK)} hadoop "$@"\n')
    Path("bin/hadoop").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    assert engine_for(count()).run({SORT_MB: 33}).settings[SORT_MB] == "33"
    assert Path("used").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_kill_and_resume(count, stop):
    Path("space.toml").write_text(f'[knobs]\n"{SORT_MB}" = [10, 20]')
    options = ["--study", "s", "--space", "space.toml", "--pairs", "2", "--no-report"]
    command = [*TUNEBOOK, "tune", *options, "--", *count()]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as tuner:
        while not (Path("s/runs/0002").exists() and (job := processes_of(f"{Study('s').header.id}-2"))):
            assert tuner.poll() is None
            time.sleep(0.02)
        if stop == signal.SIGKILL:
            job[0].suspend()  # So that it is surely still there for the resume to find.
        tuner.send_signal(stop)
    before = Study("s")
    assert bool(processes_of(before.header.id)) == (stop == signal.SIGKILL)
    subprocess.run(command, check=True)
    after = Study("s")
    assert after.records[:2] == before.records[:2]
    assert [(r.trial, r.outcome == "interrupted") for r in after.records[2:4]] == [(2, True), (2, False)]
    assert not processes_of(after.header.id)
    assert not scratch_folder(f"{after.header.id}-2").exists()


def test_a_gain_is_printed_as_a_command_and_saved(count):
    said = []
    command = count(options=["-D", "mapreduce.client.progressmonitor.pollinterval=4000"])
    study = tune(command, space={"mapreduce.client.progressmonitor.pollinterval": [50]}, pairs=4, say=said.append)
    assert study.verdict.kind == "gain"
    assert "Count -D mapreduce.client.progressmonitor.pollinterval=50 in.txt 'out-{trial}'" in said[-1]
    assert read_xml(study.folder / "mapred-site.xml") == {"mapreduce.client.progressmonitor.pollinterval": "50"}
