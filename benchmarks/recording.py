"""Keeps real runs' logs as examples. As a script, it records one run of each bundled job in data/logs/bundled."""

import json
import re
import tempfile
from compression import zstd
from contextlib import chdir
from pathlib import Path

import toolkit
from toolkit.engines.base import Engine, Launch
from toolkit.shipped import DATA
from toolkit.space import Config
from toolkit.workloads.catalog import WORKLOADS

_OF_THIS_MACHINE = ("System Properties", "Classpath Entries", "Hadoop Properties", "JVM Information")
_FOLDERS = re.compile(r"(?<![\w.<$)-])/+(?:[\w.+-]+/)+")


def run_and_read(engine: Engine, settings: Config) -> tuple[toolkit.Run, toolkit.JobLog]:
    folder = Path(tempfile.mkdtemp(dir="."))
    run = engine.run(settings, launch=Launch(folder=folder))
    return run, toolkit.read_log(next(folder.glob("*.zstd"), folder / "output.log"))[-1]


def save_log(log: toolkit.JobLog, stem: Path) -> None:
    """Every event and number stays. Folder names and the lists of this machine's properties go."""
    path = Path(log.path)
    if log.engine == "spark":
        events = [json.loads(line) for line in zstd.decompress(path.read_bytes()).splitlines()]
        kept = [{key: {} if key in _OF_THIS_MACHINE else value for key, value in event.items()} for event in events]
        text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in kept)
    else:
        text = path.read_text()
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".zstd").write_bytes(zstd.compress(_FOLDERS.sub("/", text).encode(), level=12))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in WORKLOADS:
            if not (stem := DATA / "logs/bundled" / name.replace("/", "-")).with_suffix(".zstd").exists():
                run, log = run_and_read(toolkit.bundled(name), {})
                save_log(log, stem)
                print(f"{name:20} {run.status} {run.seconds:.1f} s", flush=True)
