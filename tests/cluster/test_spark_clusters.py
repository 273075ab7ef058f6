import json
import os
import subprocess
import threading
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from conftest import JOBS, TUNEBOOK
from daemons import HDFS, MASTER, SPARK_HISTORY, SPARK_HOME, applications, hadoop_fs, master, wait_for

import toolkit
from toolkit.engines.base import Launch
from toolkit.engines.cluster.event_logs import EventLogs
from toolkit.engines.from_command import engine_for
from toolkit.engines.runtime import java_tool

NAP = "spark.test.seconds"


@pytest.fixture(scope="session")
def nap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nap")
    subprocess.run([java_tool("javac"), "-cp", f"{SPARK_HOME}/jars/*", "-d", folder, JOBS / "Nap.java"], check=True)
    subprocess.run([java_tool("jar"), "cf", "nap.jar", "Nap.class"], cwd=folder, check=True)

    def command(where, *options, output="/out/{trial}"):
        return ["spark-submit", "--master", where, *options, "--class", "Nap", f"{folder}/nap.jar", HDFS + output]

    return command


def test_a_job_on_yarn_is_tuned_for_the_energy_of_two_workers(cluster, nap):
    cluster.yarn()
    meter = toolkit.best_meter(nodes="node1,node2", ssh=cluster.sshd(), watts_command="echo 50")
    study = toolkit.tune(nap("yarn", "--num-executors", "1"), trials=2, pairs=2, objective="energy", meter=meter)
    baseline = study.records[0].run
    assert {record.outcome for record in study.records} == {"succeeded"}
    assert study.space.knobs["spark.executor.memory"].levels == ("1g", "1536m")  # 2g and its overhead pass 2,048 MB.
    assert baseline.queued_seconds > 1
    assert baseline.energy.joules == pytest.approx(100 * baseline.seconds, rel=0.01)
    assert len(applications(f"tunebook-{study.header.id}-1", "FINISHED")) == 1


def test_a_late_log_of_a_driver_on_yarn_is_waited_for(cluster, monkeypatch):
    cluster.yarn()
    launch, read = Launch(folder=Path()), EventLogs.read
    place = f"/tmp/.tunebook-{launch.id}"

    def rename(old, new):
        url = f"http://localhost:9870/webhdfs/v1{old}?op=RENAME&destination={new}&user.name={cluster.user}"
        assert json.load(urlopen(Request(url, method="PUT")))["boolean"]

    def read_too_early(*arguments):
        monkeypatch.setattr(EventLogs, "read", read)
        rename(place, "/tmp/hidden")
        found = read(*arguments)
        rename("/tmp/hidden", place)
        assert not found
        return found

    monkeypatch.setattr(EventLogs, "read", read_too_early)
    options = ["--master", "yarn", "--deploy-mode", "cluster", "--num-executors", "1"]
    engine = engine_for(["spark-submit", *options, JOBS / "etl.py", "/out/{trial}"])
    run = engine.run({"spark.memory.fraction": 0.4}, launch=launch)
    assert (run.status, run.output_records) == ("succeeded", 10)
    assert run.ineffective["spark.memory.fraction"] == "the job sets it to 0.55"
    assert engine.may_stop(run)
    assert "AzureKeyInCode" not in repr(run) + repr(toolkit.read_log(next(Path().glob("*.zstd")))[0].settings)
    assert launch.id not in hadoop_fs("-ls", "/tmp")


def test_a_cap_kills_a_driver_on_yarn_with_no_hadoop_install(cluster, nap, monkeypatch):
    cluster.yarn()
    monkeypatch.setenv("PATH", os.environ["PATH"].replace(f"{cluster.root}/bin:", ""))
    launch = Launch()
    run = engine_for(nap("yarn", "--deploy-mode", "cluster", "--num-executors", "1")).run({NAP: 600}, 3, launch=launch)
    assert (run.status, run.fault) == ("capped", None)
    assert run.counters  # The cap did not run while it waited for its executor.
    assert applications(f"tunebook-{launch.id}", "KILLED")


def test_a_real_run_leaves_its_log_for_the_history_server(cluster, nap):
    cluster.yarn()
    hadoop_fs("-mkdir", "/spark-logs")
    logging = ["--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={HDFS}/spark-logs"]
    assert toolkit.run_once(nap("yarn", "--num-executors", "1", *logging, output="/out/night"), study="s") == 0
    run = toolkit.Study("s").records[0].run
    assert run.output_records == 4
    cluster.start("spark-history")
    name = run.settings["spark.app.id"]
    by_path = subprocess.run(
        [*TUNEBOOK, "inspect", "--json", f"{HDFS}/spark-logs/eventlog_v2_{name}"], capture_output=True, check=True
    )
    by_id = toolkit.read_log(wait_for(lambda: toolkit.fetch_log(name, "fetched", server=SPARK_HISTORY)))
    assert json.loads(by_path.stdout)["jobs"][0]["counters"] == by_id[0].counters == run.counters
    cluster.kill("spark-history")


def test_a_standalone_study_repeats_the_trial_in_which_a_worker_dies(cluster, nap):
    cluster.hdfs()
    cluster.standalone()

    def kill_a_worker():
        wait_for(lambda: Path("s/runs/0001").exists() and master()["activeapps"])
        cluster.kill("worker2")

    threading.Thread(target=kill_a_worker).start()
    study = toolkit.tune(nap(MASTER, "--conf", f"{NAP}=10"), study="s", space={NAP: [0, 10]}, trials=2, pairs=2)
    assert [record.outcome for record in study.records[:3]] == ["succeeded", "interrupted", "succeeded"]
    assert "stopped answering" in study.records[1].reason
    assert study.verdict.gain > 0
    assert not master()["activeapps"]


def test_no_standalone_trial_asks_for_more_than_a_worker_has(cluster, nap):
    cluster.standalone()
    engine = engine_for(nap(MASTER))
    assert engine.run({"spark.executor.memory": "2g"}).reason == "No worker is large enough for such an executor."
    baseline = toolkit.Run(status="succeeded", seconds=1, settings={"spark.master": MASTER})
    assert "spark.executor.memory" not in engine.default_space(baseline).knobs  # 1536m would pass the 1500 MB.


def test_a_standalone_driver_is_read_judged_and_killed(cluster, nap):
    cluster.hdfs()
    cluster.standalone()
    waits = "spark.standalone.submit.waitAppCompletion=true"
    engine = engine_for(nap(MASTER, "--deploy-mode", "cluster", "--conf", waits))
    run = engine.run({})
    assert (run.status, run.output_records) == ("succeeded", 4), run.detail
    assert engine.may_stop(run)
    assert engine.run({NAP: "no number"}).status == "failed"
    assert engine.run({NAP: 600}, 3).status == "capped"
    wait_for(lambda: not master()["activedrivers"], 20)
    assert [driver["state"] for driver in master()["completeddrivers"]] == ["FINISHED", "FAILED", "KILLED"]
