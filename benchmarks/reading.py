"""Reads a real 100 MB event log with tunebook, a json.loads loop and Spark's History Server. Exits 1 on a miss.

python benchmarks/reading.py [LOG]: a plain log, alone in its folder. By default one is recorded.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from compression import zstd
from contextlib import chdir, suppress
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

import toolkit
from toolkit.engines import runtime
from toolkit.engines.base import Launch
from toolkit.engines.from_command import engine_for
from toolkit.logs.spark_events import METRICS
from toolkit.units import MIB

JOB = """
from pyspark.sql import SparkSession
spark = SparkSession.builder.config("spark.sql.adaptive.enabled", "false").getOrCreate()
for _ in range(80):
    spark.range(0, 200_000, 1, 8).groupBy("id").count().groupBy("count").count().collect()
"""
MEASURE = """
import sys, time, toolkit
read = toolkit.read_log
began = time.perf_counter()
tasks = len(read(sys.argv[1])[0].tasks)
seconds = time.perf_counter() - began
status = open("/proc/self/status").read()
print(seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024, tasks)
"""


def record() -> Path:
    Path("job.py").write_text(JOB)
    Path("logs").mkdir()
    engine_for("spark-submit job.py", safe_to_rerun=True).run({}, launch=Launch(folder=Path()))
    packed = next(Path().glob("*.zstd"))
    (log := Path("logs", packed.stem)).write_bytes(zstd.decompress(packed.read_bytes()))
    return log.absolute()


def tenfold(log: Path) -> Path:
    """The same application with its jobs ten times over, under new stage and task numbers."""
    events = [json.loads(line) for line in log.open()]
    first = next(i for i, event in enumerate(events) if event["Event"] == "SparkListenerJobStart")
    with (large := Path("large")).open("w") as file:
        for copy in range(10):
            for event in events[first if copy else 0 : None if copy == 9 else -1]:
                file.write(json.dumps(event, separators=(",", ":")) + "\n")
                for part in (event, event.get("Stage Info", {}), event.get("Task Info", {})):
                    part.update({key: part[key] + 10**6 for key in ("Stage ID", "Task ID") if key in part})
    return large


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def json_loop(log: Path) -> None:
    with log.open() as lines:
        for line in lines:
            json.loads(line)


def history_server(log: Path) -> tuple[float, list[dict]]:
    """The time of the first request for a started server's stages, which replays the log; and those stages."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home = runtime.pyspark_home("spark-class")
    options = f"-Dspark.history.fs.logDirectory=file://{log.parent} -Dspark.history.ui.port={port}"
    environment = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HISTORY_OPTS": options}
    environment |= {"SPARK_DAEMON_MEMORY": "4g", "JAVA_HOME": str(runtime.java_home() or "")}
    command = [home / "bin/spark-class", "org.apache.spark.deploy.history.HistoryServer"]

    def get(path: str) -> list[dict]:
        return json.load(build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/api/v1/applications{path}"))

    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(120):
                time.sleep(0.5)
                with suppress(OSError):
                    if get(""):
                        break
            return seconds(lambda: get(f"/{log.name}/environment")), get(f"/{log.name}/stages")
        finally:
            server.terminate()


def in_fresh_processes(*logs: Path) -> list[list[float]]:
    """Each log's median seconds, MB of memory and tasks. The logs take turns, because machines drift."""
    rounds = [[subprocess.check_output([sys.executable, "-c", MEASURE, log]).split() for log in logs] for _ in range(5)]
    return [[median(map(float, column)) for column in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]


given = [Path(path).absolute() for path in sys.argv[1:]]
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    log = given[0] if given else record()
    pairs = [(seconds(lambda: toolkit.read_log(log)), seconds(lambda: json_loop(log))) for _ in range(16)]
    ours, loop = (median(column) for column in zip(*pairs[1:], strict=True))
    replay, stages = history_server(log)
    counters = toolkit.read_log(log)[0].counters
    unequal = [name for name in METRICS if counters[name] != sum(stage[name] for stage in stages)]
    large = tenfold(log)
    (small_seconds, _, tasks), (large_seconds, large_mb, _) = in_fresh_processes(log, large)
    size, large_size = log.stat().st_size / MIB, large.stat().st_size / MIB

print(
    f"{size:.0f} MB, {tasks:.0f} tasks: tunebook {ours:.3f} s, json.loads {loop:.3f} s, History Server {replay:.2f} s"
)
bars = {
    f"{loop / ours:.1f}x the json.loads loop (needs 4x)": loop / ours >= 4,
    f"{replay / ours:.1f}x the History Server (needs 15x)": replay / ours >= 15,
    f"totals that differ from the History Server's: {unequal or 'none'}": not unequal,
    f"{large_size:.0f} MB in {large_seconds:.2f} s, {large_seconds / small_seconds:.1f}x the time (at most 10x)": (
        large_seconds <= 10 * small_seconds
    ),
    f"and in {large_mb:.0f} MB of memory (needs under 300)": large_mb < 300,
}
for text, met in bars.items():
    print("ok  " if met else "MISS", text)
sys.exit(not all(bars.values()))
