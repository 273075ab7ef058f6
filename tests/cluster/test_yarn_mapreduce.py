import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from conftest import TUNEBOOK
from daemons import HDFS, JOB_HISTORY, applications, hadoop_fs, wait_for

import toolkit
from toolkit.engines.cluster.fetch import fetch_history
from toolkit.engines.cluster.hadoop import Hadoop
from toolkit.engines.from_command import engine_for
from toolkit.errors import ClusterError

ASLEEP = ["-D", "mapreduce.test.fault=sleep"]


@pytest.fixture
def job(cluster, jar):
    cluster.yarn()
    if not (source := cluster.root / "in.txt").exists():
        source.write_text("".join(f"line {i % 7}\n" for i in range(100)))
    return lambda *options, output="/out/{trial}": ["hadoop", "jar", jar, "Count", *options, f"file://{source}", output]


@pytest.fixture
def bystander(job):
    """Starts someone else's application, which runs until it is killed."""
    started = []

    def start(tags):
        options = [*ASLEEP, "-D", f"mapreduce.job.tags={tags}", "-D", "mapreduce.job.reduces=0"]
        subprocess.run([*job(*options, output=f"/out/{time.time()}"), "detach"], check=True, capture_output=True)
        started.extend(app["id"] for app in applications(tags))
        return started[-1]

    yield start
    subprocess.run(["yarn", "application", "-kill", *started], capture_output=True)


def test_a_study_outlives_kill_9_a_dead_resource_manager_and_a_dead_node(cluster, job, bystander):
    Path("space.toml").write_text('[knobs]\n"mapreduce.test.fault" = ["none", "sleep"]\n')
    command = job("-D", "mapreduce.test.fault=none", "-D", "mapreduce.job.tags=etl")
    words = [*TUNEBOOK, "tune", "--study", "s", "--space", "space.toml", "--trials", "2", "--no-report", "--", *command]

    def start(launch):
        tuner = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        wait_for(Path(f"s/runs/{launch:04}").exists)
        tag = f"tunebook-{toolkit.Study('s').header.id}-{launch}"
        return tuner, tag, wait_for(lambda: applications(tag, "RUNNING"))[0]

    tuner, tag, application = start(1)
    tuner.kill()
    tuner.communicate()
    assert set(application["applicationTags"].split(",")) >= {"etl", tag}
    others = bystander(f"{tag}0")

    cluster.kill("resourcemanager")
    refused = subprocess.run(words, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "Finished trials are kept" in refused.stderr
    cluster.yarn()
    assert applications(tag, "ACCEPTED,RUNNING")

    tuner, _, _ = start(2)
    assert applications(tag, "KILLED")
    cluster.kill("node2")
    said = tuner.communicate()[0]
    assert tuner.returncode == 0, said
    assert "stopped answering. That is no fault of the settings" in said

    study = toolkit.Study("s")
    assert [record.outcome for record in study.records] == ["succeeded", "interrupted", "interrupted", "capped"]
    assert list(study.trials.outcome) == ["succeeded", "capped"]
    assert [app["id"] for app in applications(states="ACCEPTED,RUNNING")] == [others]


def test_an_application_that_the_cluster_has_forgotten_does_not_hold_up_a_resume(job):
    forgotten = "application_1700000000000_0003"
    with pytest.raises(ClusterError, match="doesn't exist in RM"):
        Hadoop().yarn("application", "-kill", forgotten)
    Path("output.log").write_text(f"INFO impl.YarnClientImpl: Submitted application {forgotten}\n")
    engine_for(job()).manager.stop("old-1", Path("output.log"))


def test_a_job_is_tuned_within_the_clusters_limits_and_its_history_is_read(job):
    study = toolkit.tune(job(), trials=2, pairs=2, objective="energy")
    baseline, trial = (record.run for record in study.records[:2])
    assert (baseline.status, trial.status, trial.ineffective) == ("succeeded", "succeeded", {})
    assert trial.settings.keys() == study.records[1].changes.keys()
    assert study.space.knobs["mapreduce.map.memory.mb"].levels == (512, 768, 1024, 1536, 2048)
    assert baseline.seconds == pytest.approx(baseline.usage.seconds - baseline.queued_seconds, abs=0.01)
    assert [stage.name for stage in baseline.stages] == ["map", "reduce"]
    assert "modelled from the job's counters" in " ".join(study.verdict.notes)
    assert not any("not verified" in note for note in study.verdict.notes)

    gunther = engine_for(job()).fitted(toolkit.gunther_space(), baseline)
    assert gunther.knobs["mapreduce.job.running.map.limit"].levels == tuple(range(4, 25, 2))

    job_id = next((study.folder / "runs/0000").glob("job_*")).name.removesuffix("_conf.xml")
    Path("fetched").mkdir()
    assert fetch_history(Hadoop(), job_id, Path("fetched"))
    assert sorted(file.suffix for file in Path("fetched").iterdir()) == [".jhist", ".xml"]
    # The server files a history away once it is asked for it.
    wait_for(lambda: toolkit.fetch_log(job_id, "asked", server=JOB_HISTORY))
    done = f"{HDFS}/tmp/hadoop-yarn/staging/history/done/*/*/*/*/{job_id}-*"
    history = wait_for(lambda: Hadoop().fs("-ls", "-C", done)).strip()
    for source in ([history], [job_id.replace("job", "application"), "--server", JOB_HISTORY]):
        printed = subprocess.run([*TUNEBOOK, "inspect", "--json", *source], capture_output=True, check=True).stdout
        (read,) = json.loads(printed)["jobs"]
        assert (read["id"], read["status"], read["path"]) == (job_id, "succeeded", source[0])
        assert read["counters"].items() >= {"MAP_INPUT_RECORDS": 100, "REDUCE_OUTPUT_RECORDS": 7}.items()


def test_time_in_the_queue_counts_neither_in_the_result_nor_against_the_cap(job, bystander):
    # The queue admits two applications at a time.
    blockers, cap = [bystander("first"), bystander("second")], 30
    release = threading.Timer(cap + 5, subprocess.run, [["yarn", "application", "-kill", *blockers]])
    release.start()
    run = engine_for(job("-D", "mapreduce.job.reduces=0")).run({}, cap)
    assert run.status == "succeeded", run.reason
    assert run.seconds < cap < run.queued_seconds


def test_ctrl_c_kills_a_baseline_that_could_not_be_tagged(job, cluster):
    command = job()
    command[-2] = f"file://{cluster.root}/conf/*"
    tuner = subprocess.Popen(["env", "--default-signal=INT", *TUNEBOOK, "tune", "--", *command])
    (application,) = wait_for(lambda: applications(states="RUNNING"))
    tuner.send_signal(signal.SIGINT)
    assert tuner.wait() == 130
    assert "tunebook" not in application["applicationTags"]
    assert application["id"] in [app["id"] for app in applications(states="KILLED")]


def test_the_block_size_of_a_bundled_job_decides_its_maps(job):
    # In one container, which is quicker.
    uber = {"enable": True, "maxmaps": 20, "maxbytes": 10**7}
    config = {f"mapreduce.job.ubertask.{name}": value for name, value in uber.items()} | {"dfs.blocksize": 65536}
    run = toolkit.bundled("mapreduce/sort", size="tiny", cluster="yarn").run(config)
    assert run.status == "succeeded", run.reason
    assert run.counters["TOTAL_LAUNCHED_MAPS"] == 16  # Eight files of 99,000 bytes.
    assert len(hadoop_fs("-ls", "-C", "/tmp/tunebook-*/").split()) == 1  # The input alone is left.


def test_a_job_that_prints_no_last_word_is_judged_by_its_history(job):
    run = engine_for([*job("-D", "mapreduce.job.ubertask.enable=true"), "quiet"]).run({})
    assert (run.status, run.output_records) == ("succeeded", 7)


def test_nothing_is_submitted_while_the_resource_manager_is_down(job, cluster):
    cluster.kill("resourcemanager")
    with pytest.raises(ClusterError, match="`yarn node -list` failed"):
        toolkit.tune(job(), study="s")
    assert [record.outcome for record in toolkit.Study("s").records] == ["interrupted"]


def test_a_dead_name_node_is_no_fault_of_the_settings(job, cluster):
    cluster.kill("namenode")
    try:
        assert "could not reach the cluster" in engine_for(job()).run({"mapreduce.job.reduces": 2}).fault
    finally:
        cluster.start("namenode")
