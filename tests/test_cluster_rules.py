"""What needs no cluster. The tests in cluster/ run on a real one."""

import os
import sys
from pathlib import Path

import pytest
from conftest import Scripted, bowl

import toolkit
from toolkit.energy.counted import counted_energy
from toolkit.engines import presets
from toolkit.engines.cluster.fetch import Patience
from toolkit.engines.cluster.hadoop import Hadoop
from toolkit.engines.cluster.manager import Limits
from toolkit.engines.from_command import engine_for
from toolkit.engines.plain import Plain
from toolkit.errors import ClusterError, InputError
from toolkit.nodes.process import run_process
from toolkit.study.objective import Objective
from toolkit.units import GIB, MIB


def test_a_clusters_fault_is_not_the_configurations_until_it_outlasts_a_resume():
    engine = Scripted(lambda c: {"seconds": 1, "fault": "A node died."} if c["a"] == 2 else bowl(c))
    options = {"study": "s", "space": {"a": [1, 2]}, "trials": 2, "say": None}
    with pytest.raises(ClusterError, match=r"3 runs in a row. A node died.\nFinished trials are kept"):
        toolkit.tune(engine, **options)
    assert list(toolkit.Study("s").trials.outcome) == ["succeeded"]
    assert list(toolkit.tune(engine, **options).trials.outcome) == ["succeeded", "failed"]


def test_a_log_that_never_comes_is_not_taken_for_another_output():
    answers = iter([{}, {"counters": {}, "output_records": None}, {"seconds": 11}])
    fields = {"seconds": 10, "traits": ["stoppable"], "queued_seconds": 1, "counters": {"x": 1}}
    study = toolkit.tune(Scripted(lambda c: fields | next(answers)), study="s", trials=2, say=None)
    assert [record.outcome for record in study.records] == ["succeeded", "interrupted", "succeeded"]


def test_an_unknown_master_gets_no_caps_and_says_so():
    baseline, said = toolkit.Run(status="succeeded", seconds=10, queued_seconds=1), []
    engine = engine_for("spark-submit --master k8s://https://localhost:1 etl.py out-{trial}")
    assert not engine.manager
    assert not engine.may_stop(baseline)
    toolkit.tune(Scripted(lambda c: {"seconds": 10, "traits": []}), trials=2, say=said.append)
    assert any("cannot kill this job's application" in line for line in said)


@pytest.mark.parametrize(("waited", "exit_status"), [(0, None), (5, 0), (None, 0)])
def test_the_limit_leaves_out_the_wait(waited, exit_status):
    options = {"launch": "wait", "environment": {}, "output": Path("out"), "watch": lambda: None}
    ended = run_process(["sleep", "0.6"], limit_seconds=0.1, waited=lambda seconds: waited, **options)
    assert ended.exit_status == exit_status


def test_a_log_is_not_waited_for_again_where_none_has_ever_come(monkeypatch):
    monkeypatch.setattr("toolkit.engines.cluster.fetch.LATE_SECONDS", 1.2)
    patience, calls = Patience(), []
    for _ in range(2):
        patience(lambda: calls.append(1))
    assert len(calls) == 3


@pytest.mark.parametrize(
    ("settings", "limits", "sizes"),
    [
        ({}, Limits(step_bytes=256 * MIB), (512, 768, 1024)),
        ({}, Limits(8 * GIB, step_bytes=GIB), (1024, 2048)),
        (
            {"mapreduce.map.java.opts": "-Xmx1200m", presets.MAP_MB: "2048"},
            Limits(8 * GIB, step_bytes=512 * MIB),
            (1536, 2048),
        ),
    ],
)
def test_containers_fit_the_cluster_and_the_heap(settings, limits, sizes):
    baseline = toolkit.Run(status="succeeded", seconds=1, settings={presets.SORT_MB: "100", **settings})
    assert presets.yarn_space(baseline, limits).knobs[presets.MAP_MB].levels == sizes


def test_the_frequency_knob_holds_the_cores_for_one_run(monkeypatch):
    monkeypatch.setattr("toolkit.nodes.frequency.CPUS", Path())
    engine = Plain(["sh", "-c", "cat cpu*/cpufreq/scaling_max_freq > seen"])
    baseline = toolkit.Run(status="succeeded", seconds=1, traits=["local"])
    assert "no cpufreq" in engine.objection("cpu.frequency", baseline)
    (folder := Path(f"cpu{min(os.sched_getaffinity(0))}/cpufreq")).mkdir(parents=True)
    for end, limit in (("min", "500\n"), ("max", "1000\n")):
        (folder / f"scaling_{end}_freq").write_text(limit)
    assert not engine.objection("cpu.frequency", baseline)
    assert engine.run({"cpu.frequency": 0.6}).usage.frequency == 0.6
    assert (Path("seen").read_text(), (folder / "scaling_max_freq").read_text()) == ("600\n", "1000\n")


def test_energy_from_counters_never_passes_for_a_meters():
    energy = counted_energy({"CPU_MILLISECONDS": 10_000}, core_seconds=20)
    assert energy.joules == pytest.approx(20 * 0.64 + 10 * (3.97 - 0.64))
    run = toolkit.Run(status="succeeded", seconds=1, energy=energy)
    with pytest.raises(toolkit.TunebookError, match="Name its master"):
        Objective("energy", meter="measured by RAPL").value(run)


def test_javascripts_yarn_is_never_called(monkeypatch):
    for program in (Path("js/yarn"), Path("hadoop/hadoop"), Path("hadoop/yarn")):
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!{sys.executable}\nprint('{program}')")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}/js:{Path.cwd()}/hadoop")
    assert Hadoop().yarn("node", "-list") == "hadoop/yarn\n"


@pytest.mark.parametrize("nodes", ["", "a,A", "-oProxyCommand=true", "a$(true)"])
def test_a_bad_list_of_nodes_is_refused_before_ssh_runs(nodes):
    with pytest.raises(InputError):
        toolkit.best_meter(nodes=nodes, ssh="false")


@pytest.mark.parametrize(
    ("name", "server"), [("../x", "localhost:1"), ("app-1", "file:///etc"), ("app-1", "me:pw@localhost:1")]
)
def test_a_bad_id_or_server_is_refused(name, server):
    with pytest.raises(InputError, match=r"[Gg]ive") as refused:
        toolkit.fetch_log(name, "logs", server=server)
    assert "pw" not in str(refused.value)
