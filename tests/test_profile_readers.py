import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from conftest import SHARED, needs_shared
from pytest import approx

from toolkit import InputError, read_dstat, read_perf, read_power

PERF, DSTAT, POWER = (SHARED / "formats" / name for name in ("perf-stat", "dstat", "power"))


def saved(text):
    Path("file").write_text(text)
    return "file"


@needs_shared
@pytest.mark.parametrize(
    ("name", "runs", "seconds", "ipc"),
    [
        ("csv-energy-pkg.csv", 1, 16.088, 0.34),
        ("human-no-grouping.txt", 1, 40.58, 0.33),
        ("human-repeat-multiplexed.txt", 2, 0.001427, 1.12),
        ("human-topdown.txt", 3, 60.249, 5.19),
        ("human-hybrid-de-locale.txt", 1, 1.102, 2.21),
        ("local-vm-human.txt", 1, 0.2018, None),
        ("local-vm-interval.jsonl", 1, 0.3512, None),
        ("local-vm-interval.txt", 1, 0.3512, None),
        ("local-vm-repeat.csv", 1, None, None),
        ("local-vm.jsonl", 1, None, None),
    ],
)
def test_reference_perf_files(name, runs, seconds, ipc):
    read = read_perf(PERF / name)
    assert (len(read), read[0].seconds, read[0].ipc) == (
        runs,
        seconds and approx(seconds, rel=1e-3),
        approx(ipc, abs=0.006),
    )


@needs_shared
def test_reference_perf_counts_and_energy():
    counts = read_perf(PERF / "human-hybrid-de-locale.txt")[0].counts
    assert (counts["task-clock"], counts["cpu_atom/cycles/"]) == (1101.01, 3_642_649_330)
    assert counts["cycles"] / 1.10101e9 == approx(4.5, abs=0.01)  # GHz, which the two rows' sum would put at 7.8.
    assert read_perf(PERF / "local-vm-repeat.csv")[0].counts == {"task-clock": 0.77, "page-faults": 64}
    assert read_perf(PERF / "local-vm-interval.txt")[0].counts == {"task-clock": approx(0.76), "page-faults": 65}
    assert [run.watts for run in read_perf(PERF / "csv-energy-idle.txt")] == approx([12.04, 12.012, 11.97])
    assert read_perf(PERF / "csv-energy-pkg.csv")[0].joules == 464.30
    assert read_perf(PERF / "retyped-json-comma-locale.jsonl")[0].joules == 0.486755
    assert read_perf(PERF / "lkp-interval-5.csv")[0].intervals[0].counts["task-clock"] == approx(22065.6, abs=0.1)


@needs_shared
@pytest.mark.parametrize(("number", "whole_intervals"), [(1, 1), (2, 1), (3, 3), (5, 3)])
def test_reference_perf_intervals(number, whole_intervals):
    (run,) = read_perf(PERF / f"lkp-interval-{number}.csv")
    expected = (PERF / f"expected/lkp-interval-{number}.yaml").read_text()
    ipc, mpki = (float(re.search(rf"overall\.{name}: (.*)", expected)[1]) for name in ("ipc", "MPKI"))
    kept = run.intervals[:2]  # The reference parser drops the last interval, whole or not.
    cycles, instructions, misses = (sum(i.counts[e] for i in kept) for e in ("cycles", "instructions", "cache-misses"))
    assert len(run.intervals) == whole_intervals
    assert (instructions / cycles, 1000 * misses / instructions) == approx((ipc, mpki), rel=1e-4)


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("options", [[], ["-x,"], ["-x;", "-r2"], ["-I", "50"], ["-x,", "-I", "50"]], ids=str)
def test_what_this_machines_perf_prints(options):
    words = ["perf", "stat", "-o", "out", "-e", "task-clock,page-faults", *options, "sleep", "0.12"]
    if subprocess.run(words).returncode:
        pytest.skip("perf may not count here")
    (run,) = read_perf("out")
    assert 0.05 < run.counts["task-clock"] < 100 and 20 < run.counts["page-faults"] < 2000


@pytest.mark.parametrize(
    "text",
    [
        "100 rows\n Performance counter stats for 'x':\n 2,000 cycles:u\n 3,000 instructions:u # 1.50 insn per cycle\n",
        "2\u202f000 cpu-cycles\n3\u202f000 instructions\n",
        "2000,,cycles,10,100,00,,\n3000,,instructions,10,100,00,1,50,insn per cycle\n",
        "2000\t\tcpu_core/cycles/u\t10\t100\n<not counted>\t\tcpu_atom/cycles/u\t0\t0\n3000\t\tinstructions\t10\t100\n",
    ],
)
def test_perf_in_other_forms(text):
    assert [(run.counts["cycles"], run.ipc, run.llc_mpki) for run in read_perf(saved(text))] == [(2000, 1.5, None)]


@pytest.mark.parametrize("reader", [read_perf, read_dstat, read_power])
@pytest.mark.parametrize("text", ["", "5 apples\n", "CPU0,2000,,cycles,10,100.00,,\n"])
def test_other_files_are_refused(reader, text):
    with pytest.raises(InputError, match=r"^file "):
        reader(saved(text))


nan = np.nan


@needs_shared
@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("dstat-0.7.2-60s", [60, 0.01999, 0, nan, 0, 16520.533, 41001069.65, 39000197.983]),
        ("dstat-0.7.2-vmstat", [5, 0.10057, 0.00008, 25912082432, 3276.8, 391577.6, 2739.8, 852.6]),
        ("dstat-0.7.3-vmstat", [1, 0.00513, 0, 1101815808, 0, 0, 54, 90]),
        ("dstat-pkb", [1.001, 0, 0, 2630492160, 0, 0, 434, 426]),
        ("local-dool-bits", [1, 1, 0, 660373504, 0, 0, 0, 0]),
        ("local-dool-bytes-appended", [1, 1, 0, 633184256, 0, 0, 0, 0]),
        ("pcp-dstat-cpu", [1, 0.13249, 0, nan, nan, nan, nan, nan]),
        ("pcp-dstat-io", [1, nan, nan, nan, nan, nan, nan, nan]),
        ("pcp-dstat-vmstat", [1, 0.1325, 0, 3675372 * 1024, 0, 235 * 1024, 455, 98]),
    ],
)
def test_reference_dstat_files(name, first):
    runs = read_dstat(DSTAT / f"{name}.csv")
    assert len(runs) == 1 + (name in ("local-dool-bytes-appended", "dstat-0.7.3-vmstat"))
    assert runs[0].drop(columns="user").iloc[0].tolist() == approx(first, rel=1e-6, abs=2e-4, nan_ok=True)


DOOL = """"dool 1.3.4 CSV output"
"Cmdline:","dool -tcd {}--output x.csv"
"system","total cpu usage",,,"dsk/total",
"time","usr","sys","idl","read","writ"
31-12 23:59:59,1,1,98,5,5
01-01 00:00:01,40.5,9.5,50,800,1600
01-01 00:00:03,3
"""


@pytest.mark.parametrize("save", [str, str.upper, lambda text: text.replace(",", ";").replace(".5", ",5")])
@pytest.mark.parametrize(("option", "read"), [("", 100), ("--bytes ", 800)])
def test_dool_counts_bits_unless_told(save, option, read):
    (run,) = read_dstat(saved(save(DOOL.format(option))))
    assert run[["seconds", "cpu", "user", "read_bytes_per_second"]].to_numpy().tolist() == [[2, 0.5, 0.405, read]]


def test_dool_with_no_title_rows_is_ambiguous():
    with pytest.raises(InputError, match="bits or bytes"):
        read_dstat(saved("memory usage,,dsk/total,\nused,avai,read,writ\n1,1,1,1\n1,1,1,1\n"))


@needs_shared
def test_reference_power_files():
    for name, watt_hours in (("fan", 21.0), ("iphone4", 8.7)):
        assert read_power(POWER / f"wattsup-serial-{name}.raw").sum() / 3600 == approx(watt_hours, abs=0.05)
    assert read_power(POWER / "retyped-wattsup-underscores.raw").to_dict() == {0: 12.4, 1: 61, 2: 97.2}
    assert read_power(POWER / "plug-meter-el4000.csv")[datetime(2020, 6, 16, 10, 2).timestamp()] == 34.3678


WHEN = datetime(2027, 1, 13, 14, 5, 6)


@pytest.mark.parametrize(
    "text",
    [
        f"time,watts\n{WHEN.timestamp()},95.5\n",
        f"Rack 4\n\nTIMESTAMP\tPower (mW)\tEnergy (Wh)\n\n{WHEN.timestamp() * 1000:.0f}\t95500\t3\n",
        f"time,power_kw\n{WHEN.astimezone().isoformat()},0.0955\n",
        "Date;Time;Power Factor;Leistung/W\n13.01.2027;14:05:06;0,9;95,5\n;;;\n",
        "time,power\n1/13/27 2:05:06 PM,95.5 W\n",
    ],
)
def test_power_logs_as_people_save_them(text):
    assert read_power(saved(text)).to_dict() == {WHEN.timestamp(): approx(95.5)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,watts\n01/02/2027 10:00,5\n", "day or its month"),
        ("time,watts\n10:00:01,5\n", "no date"),
        ("time,psu1 W,psu2 W\n1,2,3\n", "Keep one"),
        ("time,watts\n1,off\n", "line 2 has 'off'"),
        ("time,watts\n46403.41666,100\n46403.41667,101\n", "day number"),
    ],
)
def test_unclear_power_logs_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_power(saved(text))


@pytest.mark.parametrize(
    "row",
    [
        '"2000","","cycles","10","100.00"',
        "2000, , cycles, 10, 100.00",
        '"2,000",,cycles,10,100.00',
        "2.000;;cycles;10;100,00",
        "2 000;;cycles;10;100,00",
    ],
)
def test_perf_as_a_spreadsheet_saves_it(row):
    assert read_perf(saved(row + "\n"))[0].counts == {"cycles": 2000}


def test_a_dstat_column_under_no_group_is_left_out():
    (run,) = read_dstat(saved(",dsk/total,\nsys,read,writ\n1,0,0\n30,9000,10\n"))
    assert run.cpu.isna().all() and run.read_bytes_per_second.tolist() == [9000]
