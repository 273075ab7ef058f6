"""Records data/sort-grid: the bundled Sort on a full grid over Gunther's six knobs. Run it again to resume."""

import csv
import itertools
import json
import random
import subprocess
from datetime import date
from pathlib import Path

import toolkit
from toolkit.engines import presets, runtime
from toolkit.knob import as_text
from toolkit.nodes import local

# Each knob's first level is Hadoop's default.
GRID = {
    presets.MAP_SLOTS: [1, 2, 4],
    presets.REDUCE_SLOTS: [1, 2],
    presets.REDUCES: [1, 4],
    presets.SORT_MB: [100, 300],
    presets.OUTPUT_COMPRESSION: [False, True],
    presets.MAP_COMPRESSION: [False, True],
}
REFERENCE_EVERY = 16
FOLDER = Path(__file__).with_name("sort-grid")

reference, *others = itertools.product(*GRID.values())
random.Random(0).shuffle(others)
order = [point for batch in itertools.batched(others, REFERENCE_EVERY, strict=False) for point in (reference, *batch)]
order.append(reference)

FOLDER.mkdir(exist_ok=True)
table, about = FOLDER / "runs.csv", FOLDER / "about.json"
if not table.exists():
    java = subprocess.run([runtime.java_tool("java"), "--version"], capture_output=True, text=True, check=True)
    facts = {
        "format": 1,
        "job": "mapreduce/sort, size small, seed 0, on Hadoop's local runner",
        "value": "measured wall seconds of the whole command; rows are in the order of running",
        "command": "python data/record_sort_grid.py",
        "recorded": date.today().isoformat(),
        "machine": local.describe(),
        "java": java.stdout.splitlines()[0],
        "hadoop": Path(runtime.hadoop_class_path().split(":")[0]).stem.rpartition("-")[2],
    }
    about.write_text(json.dumps(facts, indent=2) + "\n")
    table.write_text(",".join([*GRID, "value"]) + "\n")
if json.loads(about.read_text())["machine"] != local.describe():
    raise SystemExit(f"{table} was begun on another machine. Delete it to record afresh.")

job = toolkit.bundled("mapreduce/sort")
job.run({})  # Warms the page cache, so that the first row is like the rest.
for point in order[len(table.read_text().splitlines()) - 1 :]:
    run = job.run(dict(zip(GRID, point, strict=True)))
    with table.open("a") as file:
        seconds = f"{run.seconds:.3f}" if run.status == "succeeded" else ""
        csv.writer(file, lineterminator="\n").writerow([*map(as_text, point), seconds])
    print(point, run.status, seconds, flush=True)
