"""Runs jobs built to have one fault, and again with the setting that the diagnosis offers. Exits 1 on a miss.

python benchmarks/findings.py [--record] [CASE ...]; --record also saves the logs in data/logs.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import median

from recording import run_and_read, save_log

import toolkit
from toolkit.engines.from_command import engine_for
from toolkit.shipped import DATA

FAULTS = Path(__file__).with_name("faults.py").absolute()
FIXED_PLAN = {"spark.sql.adaptive.enabled": "false"}
PARTITIONS = "spark.sql.shuffle.partitions"
# The fault that must come first, the job, and its settings.
CASES = {
    "spark-healthy": (None, "compute", {}),
    "spark-spill": ("spill", "many_groups", FIXED_PLAN | {PARTITIONS: 2}),
    "spark-gc": ("garbage collection", "huge_groups", {}),
    "spark-skew": ("skew", "heavy_key", {}),
    "spark-straggler": ("stragglers", "slow_record", {}),
    "spark-tiny-tasks": ("tiny tasks", "aggregate", FIXED_PLAN | {PARTITIONS: 1500}),
    "spark-few-tasks": ("too few tasks", "shuffle_then_compute", FIXED_PLAN | {PARTITIONS: 1}),
    "spark-idle-cores": ("idle cores", "compute", {"spark.task.cpus": 2}),
    "spark-unused-memory": (
        "unused memory",
        "compute",
        {"spark.driver.memory": "12g", "spark.executor.metrics.pollingInterval": "100ms"},
    ),
    "spark-retries": ("retries", "flaky", {"spark.master": "local[2,4]"}),
    "spark-out-of-memory": ("out of memory", "huge_record", {}),
    "spark-small-files": ("small files", "many_files", {}),
    "spark-driver": ("driver", "wait_in_driver", {}),
    "mapreduce-healthy": (None, "mapreduce/terasort", {}),
    "mapreduce-spill": ("spill", "mapreduce/terasort", {"mapreduce.task.io.sort.mb": 1}),
    "mapreduce-small-files": ("small files", "mapreduce/indexer", {}),
    "mapreduce-tiny-tasks": (
        "tiny tasks",
        "mapreduce/terasort",
        {"mapreduce.input.fileinputformat.split.maxsize": 500_000},
    ),
}


def check(case: str, *, repeats: int, record: bool) -> bool:
    expected, job, settings = CASES[case]
    engine = (
        toolkit.bundled(job) if "/" in job else engine_for(f"spark-submit --master local[2] {FAULTS} {job} {{trial}}")
    )
    run, log = run_and_read(engine, settings)
    if record:
        save_log(log, DATA / "logs/faults" / case)
    findings = toolkit.diagnose(log)
    first = findings[0] if findings else None
    right = (first and first.kind) == expected
    line = f"{case:22} {run.seconds:5.1f} s  found: {', '.join(f.kind for f in findings) or 'nothing'}"
    if right and first and first.settings:
        pairs = [
            (run if i == 0 else engine.run(settings), engine.run(settings | first.settings)) for i in range(repeats)
        ]
        if first.cost_share:
            saved = median(1 - after.gb_seconds / before.gb_seconds for before, after in pairs)
            line += f"; memory saved: {first.cost_share:.0%} predicted, {saved:.0%} measured"
        elif run.status == "failed":
            saved = all(after.status == "succeeded" for _, after in pairs)
            line += f"; the rerun {'succeeds' if saved else 'fails'}"
        else:
            saved = median(before.seconds - after.seconds for before, after in pairs)
            line += f"; saved: {first.seconds:.1f} s predicted, {saved:.1f} s measured"
        right = saved > 0 and all(after.status == "succeeded" for _, after in pairs)
        line += f", with {first.settings}"
    print(f"{'ok  ' if right else 'MISS'} {line}", flush=True)
    return right


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", choices=list(CASES))
parser.add_argument("--repeats", type=int, default=3, help="pairs of runs, without and with the setting")
parser.add_argument("--record", action="store_true")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    results = [check(case, repeats=options.repeats, record=options.record) for case in options.cases or CASES]
sys.exit(not all(results))
