import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from conftest import TUNEBOOK
from pytest import approx

import toolkit
from toolkit import InputError, PowerModel, TunebookError, best_meter, measure
from toolkit.cli import main
from toolkit.energy import command, published, rapl, sampled
from toolkit.nodes import counters

# It spins only once it holds the memory, which a virtual machine can take long to give. Then it notes its CPU time.
BURN = """import time
held = bytearray(b'x') * 100_000_000
until = 2 * time.process_time() + 0.5
while time.process_time() < until: pass
with open('burnt', 'a') as file: print(time.process_time(), file=file)"""
NAP = ["sleep", "0.6"]


def metered(words=NAP, **options):
    return measure(words, meter=best_meter(**{"idle_watts": 40} | options))


@contextmanager
def repeating(action):
    stop = threading.Event()

    def loop():
        while not stop.wait(0.005):
            action()

    action()
    (thread := threading.Thread(target=loop)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_whole_tree_is_counted(monkeypatch):
    monkeypatch.setattr(time, "thread_time", count(0, 0.004).__next__)  # Each sample is as slow as on a busy machine.
    usage = measure(["sh", "-c", '"$0" -c "$1" & "$0" -c "$1"; wait', sys.executable, BURN]).usage
    assert 0 <= usage.cpu_seconds - np.loadtxt("burnt").sum() < 0.3
    assert np.mean(usage.cpu) * usage.cores * usage.seconds == approx(usage.cpu_seconds, rel=0.01)
    assert 200e6 < usage.peak_memory_bytes < 300e6
    assert len(usage.node.cpu) == len(usage.cpu) > 1


def test_writes_are_counted():
    if subprocess.check_output(["stat", "-f", "-c", "%T", "."], text=True).strip() == "tmpfs":
        pytest.skip("this folder is not on a disk")
    assert measure("dd if=/dev/zero of=out bs=1M count=8 conv=fsync").usage.written_bytes == approx(8 << 20, rel=0.1)


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_perf_counts_children_and_keeps_the_exit_status(monkeypatch):
    """Software events stand in, since virtual machines count no cycles."""
    monkeypatch.setattr(counters, "EVENTS", "task-clock")
    if counters.obstacle.__wrapped__():
        pytest.skip("perf may not count here")
    read, seen = counters.read, []
    monkeypatch.setattr(counters, "obstacle", lambda: None)
    monkeypatch.setattr(counters, "read", lambda perf: seen.append(read(perf)) or seen[0])
    assert measure(["sh", "-c", '"$0" -c "$1"; kill -9 $$', sys.executable, BURN]).exit_status == 137
    assert 450 < seen[0].counts["task-clock"] < 1500


def test_a_perf_that_fails_does_not_hold_the_job(monkeypatch):
    Path("perf").write_text("#!/bin/sh\nexit 1\n")
    Path("perf").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    monkeypatch.setattr(counters, "obstacle", lambda: None)
    measured = measure("sh -c 'exit 3'")
    assert (measured.exit_status, measured.usage.ipc) == (3, None)


@pytest.mark.parametrize("meter", ["echo 100", "sh -c 'while echo Power: 0.1 kW; do sleep 0.1; done'"])
def test_a_steady_100_watts(meter):
    result = metered(watts_command=meter).as_dict()
    seconds = result["seconds"]
    figures = [result[name] for name in ("joules", "active_joules", "edp")]
    assert figures == approx([100 * seconds, 60 * seconds, 100 * seconds**2], rel=0.02)
    assert result["source"] == "measured"


def test_a_run_shorter_than_the_period_still_gets_a_reading():
    result = metered(["sleep", "0.1"], watts_command="echo 100", idle_watts=None)
    assert result.energy.joules == approx(100 * result.usage.seconds, rel=0.02)


def test_idle_is_read_before_the_run(monkeypatch):
    monkeypatch.setattr(sampled, "node_cpu_seconds", lambda: 0)
    meter = "sh -c 'while sleep 0.05; do test -e busy && echo 90 || echo 30; done'"
    energy = metered(["sh", "-c", "touch busy; sleep 0.6"], watts_command=meter, idle_watts=None).energy
    assert (energy.idle_watts, energy.watts[-1]) == (30, 90)


@pytest.mark.parametrize(
    ("line", "watts"),
    [
        ("    Instantaneous power reading:                   220 Watts", 220),
        ("    Average power reading over sample period:      150 Watts", None),
        ("    Sampling period:                          00000005 Seconds.", None),
        ("    IPMI timestamp:                           Thu Jan  1 00:00:00 2027", None),
        ("PSU1 95,5W", 95.5),
        ("12 Wh", None),
        ("-5", None),
    ],
)
def test_lines_of_a_meter(line, watts):
    assert command.line_watts(line) == watts


@pytest.mark.parametrize(
    ("meter", "message"),
    [
        ("sh -c 'echo 100; exit 3' --password=hunter2", "exit status 3"),
        ("echo off", "printed no watts"),
        ("printf '100\\n120\\n'", "several readings"),
        ("echo 0", "0 W throughout"),
        ("sleep 600", "no reading in the run"),
        ("sh -c 'sleep 0.1; echo 100; sleep 600'", "no reading for"),
    ],
)
def test_a_meter_that_dies_or_stalls_gives_no_figure(meter, message, monkeypatch):
    monkeypatch.setattr(sampled.SampledMeter, "max_gap_seconds", 0.3)
    result = metered(watts_command=meter)
    assert (result.energy.joules, result.as_dict()["edp"], result.exit_status) == (None, None, 0)
    assert message in str(result) and "hunter2" not in json.dumps(result.as_dict())


ZONES = {
    **{"intel-rapl:0": ("package-0", 40), "intel-rapl:0:0": ("core", 30), "intel-rapl:0:1": ("dram", 10)},
    **{"intel-rapl:1": ("package-1", 50), "intel-rapl:2": ("psys", 150), "intel-rapl-mmio:0": ("package-0", 40)},
}


@pytest.fixture
def advance(monkeypatch):
    """Lays out the kernel's files, with a range so short that the packages wrap within a run."""
    monkeypatch.setattr(rapl, "POWERCAP", Path("powercap"))
    for zone, (name, _) in ZONES.items():
        Path("powercap", zone).mkdir(parents=True)
        Path("powercap", zone, "name").write_text(f"{name}\n")
        Path("powercap", zone, "max_energy_range_uj").write_text("25000000\n")

    def step():
        for zone, (_, watts) in ZONES.items():
            Path("next").write_text(f"{int(time.monotonic() * watts * 1e6) % 25_000_000}\n")
            Path("next").replace(Path("powercap", zone, "energy_uj"))

    return step


def test_rapl_adds_all_sockets_and_dram_across_wraps(advance):
    with repeating(advance):
        result = metered(["sleep", "1"])
    assert result.energy.origin == "measured by RAPL"
    assert result.energy.joules == approx(100 * result.usage.seconds, rel=0.1)


def test_rapl_that_stands_still_or_cannot_be_read_gives_way_to_the_model(advance):
    with pytest.raises(TunebookError, match="Ask root"):
        rapl.RaplMeter()
    advance()
    assert best_meter().source == "modelled"


@pytest.mark.parametrize(
    ("first", "line"),
    [("time,watts\n1000000000,5\n", "{},100\n"), ("#d,-,18,50,1200,_;\r\n", "\0\r\n#d,-,18,1000,1200,_;\r\n")],
)
def test_a_growing_log_is_joined_by_time(first, line):
    Path("log").write_text(first)
    with Path("log").open("a", buffering=1) as log, repeating(lambda: log.write(line.format(time.time()))):
        result = metered(watts_log="log")
    assert result.energy.joules == approx(100 * result.usage.seconds, rel=0.02)


def test_a_log_of_another_day_gives_no_figure(monkeypatch):
    monkeypatch.setattr("toolkit.energy.logged.MAX_GAP_SECONDS", 0)
    Path("log").write_text("time,watts\n1000000000,5\n1000000001,5\n")
    assert "no reading in the run" in metered(["true"], watts_log="log").energy.problem


def test_the_model_charges_idle_and_the_jobs_own_cpu():
    result = measure([sys.executable, "-c", BURN], meter=best_meter(power_model=PowerModel(10, 30, "a guess")))
    usage = result.usage
    assert result.energy.joules == approx(10 * usage.seconds + 20 * usage.cpu_seconds / usage.cores, rel=0.01)
    assert result.energy.source == "modelled"


@pytest.mark.parametrize(
    ("info", "family"),
    [
        ({"vendor_id": "GenuineIntel", "cpu family": "6", "model": "85", "stepping": "4"}, ("Skylake", True)),
        ({"vendor_id": "GenuineIntel", "cpu family": "6", "model": "143", "stepping": "8"}, ("Cascade Lake", False)),
        ({"vendor_id": "AuthenticAMD", "cpu family": "23", "model": "49"}, ("EPYC 2nd Gen", True)),
        ({"CPU part": "0xd4f"}, ("Graviton2", False)),
    ],
)
def test_a_processor_with_no_published_watts_says_so(info, family, monkeypatch):
    monkeypatch.setattr("toolkit.nodes.local.processor", lambda: info)
    assert published.processor_family(info) == family
    assert ("not of this processor" in PowerModel.published().basis) != family[1]


def test_calibration_finds_a_curve_despite_an_outlier():
    truth, cpu = PowerModel(50, 200, "made up", bend=2), np.linspace(0, 1, 20)
    watts = truth.watts(cpu) * np.where(np.arange(20) == 7, 2, 1)
    assert PowerModel.fit(cpu, watts).watts(cpu) == approx(truth.watts(cpu), rel=0.02)
    with pytest.raises(InputError, match="light and heavy"):
        PowerModel.fit([0.9] * 9, [100] * 9)


def test_calibrating_from_the_command_line(capsys):
    line = metered(["sleep", "0.1"], watts_command="echo 100").as_dict() | {"watts": [40, 55, 70, 85, 100]}
    line["usage"]["node"]["cpu"] = [0, 0.25, 0.5, 0.75, 1]
    Path("runs.jsonl").write_text(json.dumps(line) + "\n")
    assert main(["calibrate", "runs.jsonl"]) == 0
    assert best_meter(power_model="power-model.json").model.watts([0, 1]) == approx([40, 100], rel=0.01)
    assert main(["calibrate", "runs.jsonl", "--output", "runs.jsonl"]) == 2
    Path("runs.jsonl").write_text(json.dumps(line | {"source": "modelled"}))
    with pytest.raises(InputError, match="measured energy"):
        toolkit.calibrate(["runs.jsonl"])


def test_measure_passes_on_input_output_and_status():
    words = ["--", "sh", "-c", "cat; exit 7"]
    plain, as_json = (
        subprocess.run([*TUNEBOOK, "measure", *more, *words], input="mine", capture_output=True, text=True)
        for more in ([], ["--json"])
    )
    assert (plain.returncode, plain.stdout, as_json.returncode, as_json.stderr) == (7, "mine", 7, "mine")
    result = json.loads(as_json.stdout)
    assert result["edp"] == approx(result["joules"] * result["seconds"]) and result["source"] in plain.stderr


def test_measure_passes_on_a_signal():
    script = "trap 'exit 9' TERM; sleep 0.2; echo ready; while sleep 0.05; do :; done"
    with subprocess.Popen([*TUNEBOOK, "measure", "--", "sh", "-c", script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGTERM)
        assert child.wait(20) == 9


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give a command"),
        (["no-such-program"], "not a program"),
        (["--watts-command", "no-such-meter", "true"], "program that exists"),
        (["--watts-command", "echo 1", "--watts-log", "x", "true"], "one source"),
    ],
)
def test_bad_input_runs_nothing(words, message, capsys):
    assert main(["measure", *words]) == 2
    assert message in capsys.readouterr().err


def test_the_doctor_says_how_to_get_what_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(rapl, "POWERCAP", Path("none"))
    assert main(["doctor"]) == 0
    said = capsys.readouterr().out
    assert "yes  Spark" in said and "--watts-command" in said and "energy here is modelled" in said
