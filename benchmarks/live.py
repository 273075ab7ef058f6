"""The default method beside Optuna's TPE and GP on two live jobs that have no recording. Exits 1 on a miss.

python benchmarks/live.py FOLDER, in the environment of benchmarks/environment.yml. The same FOLDER resumes it.
Each tuner gets the job's own settings as its start, the default space, caps, and the same cluster time.
Then every pick is run afresh, in interleaved rounds.
"""

import sys
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import geometric_mean

from optuna.samplers import GPSampler, TPESampler
from peers import peer

import toolkit
from toolkit.engines.base import Engine
from toolkit.engines.from_command import engine_for
from toolkit.space import Config
from toolkit.study.confirm import gain_interval
from toolkit.study.loop import Search, show_settings
from toolkit.study.objective import Objective
from toolkit.study.opening import open_study
from toolkit.study.planning import Budget, settle
from toolkit.study.records import Record
from toolkit.study.runner import Runner
from toolkit.workloads.catalog import build_jar, dataset

BASELINES, ROUNDS, SAME = 10, 4, 0.05
PEERS = {"tpe": TPESampler, "gp": GPSampler}
HALF = "bayes, in half the time"


def word_count(folder: Path) -> Engine:
    if not (jar := folder / "wordcount.jar").exists():
        build_jar([Path(__file__).with_name("WordCount.java")], jar)
    words = dataset("spark/wordcount", "brief", 0) / "input/part-0000[01]"  # A quarter, to keep the runs short.
    return engine_for(["hadoop", "jar", jar, "WordCount", f"file://{words}", f"file://{folder}/counts/{{trial}}"])


def opened(folder: Path, engine: Engine, method: str) -> AbstractContextManager[toolkit.Study]:
    return open_study(folder / engine.name / method, engine, None, objective=Objective(), method=method, seed=0)


def search(folder: Path, engine: Engine, method: str, seconds: float) -> list[Record]:
    with opened(folder, engine, method) as study:
        runner = Runner(study, engine, timeout_seconds=None, say=lambda line: None)
        plan = settle(runner, None)
        sampler = peer(PEERS[method], study.space, seed=0, capped=True) if method in PEERS else method
        steps = Search(runner, plan, Budget(trials=None, seconds=None, pairs=None), sampler)
        while study.trials.seconds.sum() < seconds:
            steps.step()
        return [record for record in study.records if record.role == "trial" and record.run]


def pick(trials: list[Record], seconds: float) -> Config:
    """The best-looking of the trials that ended within so much cluster time."""
    within = [trial for n, trial in enumerate(trials, 1) if sum(t.run.seconds for t in trials[:n]) <= seconds]
    return min((trial for trial in within if trial.outcome == "succeeded"), key=lambda t: t.run.seconds).changes


def race(folder: Path, engine: Engine) -> bool:
    with opened(folder, engine, "reruns") as study:
        runner = Runner(study, engine, timeout_seconds=None, say=lambda line: None)
        seconds = BASELINES * runner.baseline.seconds
        trials = {method: search(folder, engine, method, seconds) for method in ("bayes", *PEERS)}
        picks = {"untuned": {}, HALF: pick(trials["bayes"], seconds / 2)}
        picks |= {method: pick(runs, seconds) for method, runs in trials.items()}
        distinct = list({show_settings(config): config for config in picks.values()}.values())
        times: list[list[float]] = [[] for _ in distinct]
        for repeat in range(ROUNDS):
            for number, config in list(enumerate(distinct))[:: (-1) ** repeat]:
                record = runner.run("confirm", number, config, repeat=repeat)
                if record.outcome != "succeeded":
                    sys.exit(f"{show_settings(config)} {record.outcome} when it ran again: {record.reason}")
                times[number].append(record.run.seconds)
    fresh = {name: times[distinct.index(config)] for name, config in picks.items()}
    print(f"\n{engine.name}: {seconds:.0f} s of cluster time each")
    for name, config in picks.items():
        print(f"  {name:24} {geometric_mean(fresh[name]):5.2f} s  {show_settings(config)}")
    met = []
    for name in PEERS:
        whole, half = (gain_interval(fresh[name], fresh[ours]) for ours in ("bayes", HALF))
        met.append(whole[1] > 0 or half[0] > -SAME)
        gains = ["{:+.0%} ({:+.0%} to {:+.0%})".format(*gain) for gain in (whole, half)]
        print(
            f"{'ok  ' if met[-1] else 'MISS'} saving over {name}: {gains[0]}; in half the time {gains[1]}", flush=True
        )
    return all(met)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    (folder := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    met = [race(folder, engine) for engine in (word_count(folder), toolkit.bundled("spark/kmeans", size="brief"))]
    sys.exit(not all(met))
