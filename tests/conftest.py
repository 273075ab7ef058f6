import os
import sys
from pathlib import Path

import psutil
import pytest

from toolkit.engines.base import Engine
from toolkit.engines.run import Run
from toolkit.nodes.process import MARKER
from toolkit.space import Space
from toolkit.workloads.catalog import build_jar

JOBS = Path(__file__).parent / "jobs"
SHARED = Path(__file__).parents[2] / "shared"
TUNEBOOK = [sys.executable, "-m", "toolkit"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference files in ../shared are not here")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["TUNEBOOK_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    # The optimising compiler costs such short jobs more than it gives.
    os.environ["SPARK_SUBMIT_OPTS"] = os.environ["HADOOP_CLIENT_OPTS"] = "-XX:TieredStopAtLevel=1"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def jar(tmp_path_factory):
    path = tmp_path_factory.mktemp("jar") / "count.jar"
    build_jar([JOBS / "Count.java"], path)
    return str(path)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """For the tests in cluster/. Each starts the daemons that it needs, and they stay up for the next."""
    from daemons import Cluster

    yield (cluster := Cluster(tmp_path_factory.mktemp("cluster")))
    cluster.kill(*cluster.running)


@pytest.fixture(scope="session")
def browser():
    """For the tests in browser/."""
    from lab import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def count(jar):
    """Makes the command of a small real MapReduce job."""
    Path("in.txt").write_text("".join(f"line {i % 7}\n" for i in range(100)))

    def command(*quirk, main="Count", options=(), output="out-{trial}"):
        return ["hadoop", "jar", jar, main, *options, "in.txt", output, *quirk]

    return command


def processes_of(launch_prefix):
    processes = psutil.process_iter(["environ"])
    return [p for p in processes if (p.info["environ"] or {}).get(MARKER, "").startswith(launch_prefix)]


def bowl(config):
    return 10 + (config["a"] - 4) ** 2 + 3 * (config["b"] == "x")


class Scripted(Engine):
    """An engine whose runs a function decides: it gives seconds, or the fields of a Run."""

    name = "scripted"

    def __init__(self, script=bowl, *, stoppable=True):
        self.script, self.stoppable = script, stoppable
        self.start, self.calls, self.caps, self.ids = {"a": 1, "b": "x"}, [], [], []

    def run(self, config, cap=None, *, launch=None):
        self.calls.append(config)
        self.caps.append(cap)
        self.ids.append(launch.id)
        answer = self.script(self.start | config)
        fields = {"status": "succeeded", "input_records": 100, "output_records": 10, "traits": ["local"]}
        run = Run(**fields | {"settings": {}} | (answer if isinstance(answer, dict) else {"seconds": answer}))
        return Run(status="capped", seconds=cap, reason="Stopped.") if cap and run.seconds > cap else run

    def identity(self):
        return {"command": self.name}

    def default_space(self, baseline):
        return Space({"a": [1, 2, 3, 4, 5, 6], "b": ["x", "y"]})

    def start_value(self, knob, baseline):
        return self.start[knob]

    def may_stop(self, baseline):
        return self.stoppable
