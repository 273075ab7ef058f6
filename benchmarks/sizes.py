"""Each command and public function, on a usual input and on ten times that. Exits 1 if one grows much faster than it.

python benchmarks/sizes.py [searching | recording | reading | measuring | fixed ...]

A command's time includes Python's start.
"""

import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import msgspec
import numpy as np
import optuna
import pandas as pd

import toolkit
from toolkit.engines.base import Engine, Launch
from toolkit.search.careful import Careful, Night
from toolkit.search.procedure import Procedure
from toolkit.search.tuner import METHODS
from toolkit.shipped import DATA

MAX_GROWTH, UNNOTICED_SECONDS = 20, 1

type Timed = Iterator[tuple[str, Callable[[], object]]]


def command(*words: str) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, "-m", "toolkit", *words], check=True, stdout=subprocess.DEVNULL)


def value(config: dict) -> float:
    return 100 + sum(
        (level - 3) ** 2 / place + math.sin(place * level) for place, level in enumerate(config.values(), 1)
    )


def tuner_after(method: str, space: toolkit.Space, trials: int) -> toolkit.Tuner:
    """A procedure gets its own earlier trials, since it goes through them again. The others get random ones."""
    rng, sampler, configs = np.random.default_rng(0), METHODS[method](space=space), []

    def look_up(config: dict) -> float:
        if len(configs) == trials:
            raise StopIteration
        configs.append(config)
        return value(config)

    with suppress(StopIteration):
        if isinstance(sampler, Procedure):
            sampler.follow(look_up, space.draw(rng))
        while True:
            look_up(space.draw(rng))
    tuner = toolkit.Tuner(space, method=method)
    levels = {name: optuna.distributions.CategoricalDistribution(knob.levels) for name, knob in space.knobs.items()}
    tuner.study.add_trials(optuna.create_trial(params=c, distributions=levels, value=value(c)) for c in configs)
    return tuner


def searching(scale: int) -> Timed:
    space, trials = toolkit.Space({f"k{i}": range(9) for i in range(4 * scale)}), 100 * scale
    for method in METHODS:
        yield f"Tuner.ask, {method}", tuner_after(method, space, trials).ask
    rng = np.random.default_rng(0)
    configs = [space.draw(rng) for _ in range(2 * trials)]
    pd.DataFrame(configs).assign(value=[*map(value, configs)]).to_csv("table.csv", index=False)
    yield "Replay", partial(toolkit.Replay, "table.csv")
    tune = command(
        "tune", "--replay", "table.csv", "--study", "s", "--method", "random", "--trials", str(trials), "--no-report"
    )
    yield "tunebook tune, replayed at random", tune
    yield "tunebook tune, resumed", tune
    yield "Study.trials", lambda: toolkit.Study("s").trials
    yield "tunebook report", command("report", "s")
    history = [pd.read_csv("table.csv")]
    yield (
        "Tuner with history, 5 trials",
        lambda: [
            tuner.tell(trial := tuner.ask(), value(trial.config))
            for tuner in [toolkit.Tuner(space, history=history)] * 5
        ],
    )


class Formula(Engine):
    """Takes no time, and gives the counters, stages and usage of a real run."""

    name = "formula"

    def __init__(self, space: toolkit.Space) -> None:
        self.space, self.real = space, toolkit.Replay("mapreduce-kmeans").run({})

    def run(self, config: dict, cap: float | None = None, *, launch: Launch | None = None) -> toolkit.Run:
        return msgspec.structs.replace(self.real, seconds=value(config), energy=None)

    def identity(self) -> dict:
        return {}

    def default_space(self, baseline: toolkit.Run) -> toolkit.Space:
        return self.space

    def start_value(self, knob: str, baseline: toolkit.Run) -> int:
        return 0


def recording(scale: int) -> Timed:
    space, rng = toolkit.Space({f"k{i}": range(9) for i in range(4 * scale)}), np.random.default_rng(0)
    yield "record, less the job", partial(toolkit.record, Formula(space), output="table", points=100 * scale, say=None)
    nights = [Night(config := space.draw(rng), value(config)) for _ in range(100 * scale)]
    yield "the choice of tunebook run", lambda: Careful(space, nights[0].config, nights).choose()


def reading(scale: int) -> Timed:
    Path("logs").mkdir()
    for number, log in zip(range(50 * scale), cycle(sorted(DATA.glob("logs/bundled/*"))), strict=False):
        log.copy(f"logs/{number}-{log.name}")
    jobs: list[toolkit.JobLog] = []
    yield "read_log", lambda: jobs.extend(job for log in Path("logs").iterdir() for job in toolkit.read_log(log))
    yield "job_table", partial(toolkit.job_table, jobs)
    for function in (toolkit.diagnose, toolkit.scaling):
        yield f"{function.__name__}, of each", lambda function=function: [*map(function, jobs)]
    yield "compare, of each tenth", lambda: [toolkit.compare(job, job) for job in jobs[::10]]
    yield "tunebook inspect", command("inspect", "logs", "--csv", "jobs.csv")
    yield "the classification notebook", command("report", "--notebook", "classification", "-p", "logs", "logs")


def measuring(scale: int) -> Timed:
    seconds = range(1_800_000_000, 1_800_000_000 + 3600 * scale)
    Path("watts.csv").write_text("time,watts\n" + "".join(f"{second},{100 + second % 7}\n" for second in seconds))
    yield "read_power", partial(toolkit.read_power, "watts.csv")
    heading = "epoch,total cpu usage,,,,,memory usage,,,\nepoch,usr,sys,idl,wai,stl,used,free,buff,cach\n"
    Path("dstat.csv").write_text(heading + "".join(f"{second},50,5,45,0,0,{second},1,1,1\n" for second in seconds))
    yield "read_dstat", partial(toolkit.read_dstat, "dstat.csv")
    lines = (
        f"{at}.000000000,900,,{name},100,100.00,,\n"
        for at in range(1, len(seconds))
        for name in ("cycles", "instructions")
    )
    Path("perf.csv").write_text("".join(lines))
    yield "read_perf", partial(toolkit.read_perf, "perf.csv")
    yield "tunebook classify", command("classify", "--dstat", "dstat.csv", "--perf", "perf.csv", "--cores", "4")
    profiles = pd.concat([toolkit.known_profiles()] * scale, ignore_index=True)
    yield "Clusters", partial(toolkit.Clusters, profiles)
    yield "Clusters.leave_one_out", toolkit.Clusters(profiles).leave_one_out
    run, loads = toolkit.measure("true").as_dict(), np.linspace(0, 1, 60)
    run["usage"]["node"]["cpu"] = loads.tolist()
    run |= {"source": "measured", "joules": 1, "watts": (50 + 90 * loads).tolist()}
    Path("runs.jsonl").write_text(f"{json.dumps(run)}\n" * 100 * scale)
    yield "tunebook calibrate", command("calibrate", "runs.jsonl")
    pd.DataFrame({"command": [f"spark-submit job.py {number}" for number in range(100 * scale)]}).to_csv("queue.csv")
    yield "tunebook colocate, of new jobs", command("colocate", "queue.csv")


def fixed(scale: int) -> Timed:
    for words in (["jobs"], ["doctor"], ["notebooks"], ["measure", "--json", "--", "true"]) if scale == 1 else ():
        yield f"tunebook {words[0]}", command(*words)


def times(scale: int) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for group in [globals()[name] for name in sys.argv[1:]] or (searching, recording, reading, measuring, fixed):
            for name, work in group(scale):
                began = time.perf_counter()
                work()
                yield name, time.perf_counter() - began


table = pd.DataFrame({"usual (s)": dict(times(1)), "ten times (s)": dict(times(10))})
missed = table["ten times (s)"] > np.maximum(MAX_GROWTH * table["usual (s)"], UNNOTICED_SECONDS)
print(table.round(3).assign(verdict=np.where(missed, "MISS", "ok")).to_string(na_rep=""))
sys.exit(bool(missed.any()))
