"""Records data/profiles: twelve programs written to have a class, then each bundled job at each size.

python data/record_profiles.py [SIZE ...]. Run it again to resume. It uses two cores, and TMPDIR must be on a disk.
"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import msgspec
import numpy as np

import toolkit
from toolkit.classify.profile import PROFILES, RecordedProfile
from toolkit.engines.runtime import java_tool, own_versions
from toolkit.nodes import local
from toolkit.nodes.usage import Usage
from toolkit.units import MIB
from toolkit.workloads.catalog import SIZES, WORKLOADS, build_jar

PROGRAMS = {
    "C": ("primes", "hashes", "mandelbrot"),
    "M": ("pointer-chase", "triad", "histogram"),
    "I": ("scan", "journal", "copy"),
    "H": ("compress", "checksum", "sort-runs"),
}
HEAP = "-Xmx4g"


def keep(name: str, usage: Usage, built_as: str | None = None) -> None:
    with PROFILES.open("ab") as file:
        file.write(msgspec.json.encode(RecordedProfile(name, usage, built_as)) + b"\n")
    about_file = PROFILES.with_name("about.json")
    about = json.loads(about_file.read_text()) if about_file.exists() else {"format": 1, "recordings": []}
    where = {"recorded": str(date.today()), "machine": local.describe(), "versions": VERSIONS}
    if not about["recordings"] or not about["recordings"][-1].items() >= where.items():
        about["recordings"].append(where | {"profiles": []})
    about["recordings"][-1]["profiles"].append(name)
    about_file.write_text(json.dumps(about, indent=2) + "\n")
    print(f"{name}: {usage.seconds:.1f} s", flush=True)


def record_programs(due: dict[str, str], folder: Path) -> None:
    build_jar([PROFILES.with_name("Programs.java")], folder / "programs.jar")
    with (folder / "input").open("wb") as file:
        np.random.default_rng(0).integers(32, 96, 256 * MIB, np.uint8).tofile(file)
        os.fsync(file)
    for name, kind in due.items():
        with tempfile.TemporaryDirectory() as output:
            words = [
                java_tool("java"),
                HEAP,
                "-cp",
                folder / "programs.jar",
                "Programs",
                name,
                folder / "input",
                output,
            ]
            measured = toolkit.measure(words, stdout=subprocess.DEVNULL)
        if measured.exit_status:
            sys.exit(f"{name} failed.")
        keep(name, measured.usage, kind)


os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
VERSIONS = own_versions()
done = {json.loads(line)["name"] for line in PROFILES.read_text().splitlines()} if PROFILES.exists() else set()
if due := {name: kind for kind, names in PROGRAMS.items() for name in names if name not in done}:
    with tempfile.TemporaryDirectory() as folder:
        record_programs(due, Path(folder))
for size in (size for size in SIZES if size in (sys.argv[1:] or SIZES)):
    for job in (job for job in WORKLOADS if f"{job}, {size}" not in done):
        if (run := toolkit.bundled(job, size=size).run({})).status != "succeeded":
            sys.exit(f"{job}, {size}: {run.reason}")
        keep(f"{job}, {size}", run.usage)
