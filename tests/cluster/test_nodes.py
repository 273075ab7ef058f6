"""Two workers behind a real sshd. Both are this machine."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from conftest import TUNEBOOK
from daemons import wait_for

import toolkit
from toolkit.errors import ClusterError
from toolkit.nodes import frequency
from toolkit.nodes.node import Node

BUSY = [sys.executable, "-c", "import time\nwhile time.process_time() < 2: pass"]


@pytest.fixture
def ssh(cluster):
    return cluster.sshd()


def sessions(cluster):
    return psutil.Process(cluster.running["sshd"].pid).children()


def test_two_workers_are_sampled_and_summed(ssh):
    words = [*TUNEBOOK, "measure", "--json", "--nodes", "node1,node2", "--ssh", ssh, "--", *BUSY]
    measured = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    node, workers = measured["usage"]["node"], measured["workers"]
    assert (measured["source"], measured["problem"]) == ("modelled", None)
    assert "2 workers" in measured["by"]
    busy = sum(node["cpu"]) / len(node["cpu"])
    assert sum(workers["cpu"]) / len(workers["cpu"]) == pytest.approx(busy, abs=0.15)
    one = toolkit.PowerModel.published(vcpus=os.cpu_count()).watts(busy) * measured["seconds"]
    assert measured["joules"] == pytest.approx(2 * one, rel=0.2)
    assert workers["peak_memory_bytes"] == pytest.approx(2 * node["peak_memory_bytes"], rel=0.3)


def test_each_worker_runs_the_watts_command_with_its_words_intact(ssh):
    meter = toolkit.best_meter(nodes="node1, node2", ssh=ssh, watts_command="echo 'Power: 95 W; $(touch made)'")
    measured = toolkit.measure("sleep 1", meter=meter)
    assert measured.energy.origin == "measured by the command `echo` on 2 workers"
    assert measured.energy.joules == pytest.approx(190 * measured.usage.seconds)
    twice = toolkit.best_meter(nodes=["node1"], ssh=ssh, watts_command="printf '95\\n90\\n'")
    assert "2 readings" in toolkit.measure("sleep 0.2", meter=twice).energy.problem


def test_rapl_is_read_on_each_worker_across_its_wrap(ssh, tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit.energy.rapl.POWERCAP", tmp_path)
    zones = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core", "intel-rapl:0:1": "dram"}
    for zone, name in zones.items():
        Path(zone).mkdir()
        Path(zone, "name").write_text(f"{name}\n")
        Path(zone, "max_energy_range_uj").write_text("15000000\n")
    done = threading.Event()

    def draw_ten_watts():
        while not done.wait(0.01):
            for zone in zones:
                (draft := tmp_path / "draft").write_text(f"{int(time.time() * 1e7) % 15_000_000}\n")
                draft.replace(tmp_path / zone / "energy_uj")

    threading.Thread(target=draw_ten_watts, daemon=True).start()
    wait_for(Path("intel-rapl:0:1/energy_uj").exists)
    measured = toolkit.measure("sleep 3", meter=toolkit.best_meter(nodes="node1,node2", ssh=ssh))
    done.set()
    assert measured.energy.origin == "measured by RAPL on 2 workers"
    assert measured.energy.joules == pytest.approx(2 * 20 * measured.usage.seconds, rel=0.15)


@pytest.mark.parametrize("how", ["kill", "suspend"])
def test_a_worker_that_drops_out_makes_the_energy_missing(cluster, ssh, how):
    meter = toolkit.best_meter(nodes="node1,node2", ssh=ssh)
    wait_for(lambda: not sessions(cluster))
    hit = []

    def drop():
        wait_for(lambda: len(sessions(cluster)) == 2 and Path("began").exists())
        getattr(session := sessions(cluster)[0], how)()
        hit.append(session)

    threading.Thread(target=drop).start()
    energy = toolkit.measure("sh -c 'touch began; sleep 2'", meter=meter).energy
    if how == "suspend":
        hit[0].kill()
    assert energy.joules is None
    assert energy.problem.startswith("No energy from")


def test_an_unknown_host_key_is_refused(ssh):
    with pytest.raises(ClusterError, match="node1: Host key verification failed"):
        toolkit.best_meter(nodes="node1", ssh=f"{ssh} -o UserKnownHostsFile=/dev/null")


def test_a_workers_frequency_is_put_back_when_the_connection_drops(cluster, ssh, tmp_path, monkeypatch):
    monkeypatch.setattr(frequency, "CPUS", tmp_path)
    (folder := Path("cpu7/cpufreq")).mkdir(parents=True)
    (folder / "scaling_min_freq").write_text("700\n")
    (limit := folder / "scaling_max_freq").write_text("1000\n")
    nodes = [Node("node1", ssh)]
    assert frequency.frequency_shares(nodes) == [1, 0.8]
    with frequency.held_to(0.8, nodes):
        assert limit.read_text() == "800\n"
        for session in sessions(cluster):
            session.kill()
        assert wait_for(lambda: limit.read_text() == "1000\n", 10)
