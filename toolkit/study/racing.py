"""Races search methods on a recorded table, over many seeds."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from toolkit.classify.advice import advise
from toolkit.engines.replay import Replay
from toolkit.search.tuner import Tuner
from toolkit.space import Config

NEAR_BEST = 1.05

type MakeTuner = Callable[..., Tuner]


def _search(table: Replay, tuner: Tuner, noise: float, seed: int) -> Iterator[tuple[float, float]]:
    """After each trial: the cluster time so far, and the recorded value of the trial that looks best."""
    rng, usual = np.random.default_rng([seed, 1]), table.table.value.median()
    spent, leader = 0.0, (math.inf, math.nan)
    while not tuner.exhausted:
        trial = tuner.ask()
        run = table.run(trial.config)
        seconds = (run.seconds or usual) * rng.lognormal(0, noise)
        spent += min(seconds, trial.cap or math.inf) / usual
        if seconds > (trial.cap or math.inf):
            tuner.tell(trial, status="capped")
        elif run.status == "succeeded":
            tuner.tell(trial, seconds, advice=advise(run, trial.config))
            leader = min(leader, (seconds, run.seconds or 0))
        else:
            tuner.tell(trial, status="failed", advice=advise(run, trial.config))
        yield spent, leader[1]


def _any_start(table: Replay, seed: int) -> Config:
    values = table.table.value
    far = np.flatnonzero(values > NEAR_BEST * values.min())
    return table.offers()[np.random.default_rng(seed).choice(far)] if len(far) else table.start


def race(
    table: Replay,
    methods: Sequence[str] | Mapping[str, MakeTuner],
    *,
    seeds: Iterable[int],
    trials: float = math.inf,
    budget: float = math.inf,
    noise: float = 0,
    any_start: bool = False,
    until_near_best: bool = False,
) -> pd.DataFrame:
    """A row for each method, seed and trial, with the cluster time `spent` and the `best` value so far.

    Cluster time, like `budget`, is in units of the table's median run. `noise` is the standard deviation of the
    logarithm of what a method sees. With `any_start`, each seed starts from its own working configuration.
    """
    makers = methods if isinstance(methods, Mapping) else {name: partial(Tuner, method=name) for name in methods}
    goal, rows = NEAR_BEST * table.table.value.min(), []
    for seed in seeds:
        start = _any_start(table, seed) if any_start else table.start
        for name, make in makers.items():
            steps = _search(table, make(table.space, start=start, seed=seed), noise, seed)
            for trial, (spent, best) in enumerate(steps):
                if spent <= budget or not trial:
                    rows.append((name, seed, trial, spent, best))
                if spent >= budget or trial + 1 >= trials or (until_near_best and best <= goal):
                    break
    return pd.DataFrame(rows, columns=["method", "seed", "trial", "spent", "best"])


def to_near_best(raced: pd.DataFrame, table: Replay) -> pd.DataFrame:
    """For each method and seed, the `trials` and the time `spent` until within 5% of the recorded best, if ever."""
    near = raced.best <= NEAR_BEST * table.table.value.min()
    needs = pd.DataFrame({"trials": raced.trial + 1, "spent": raced.spent}).where(near)
    return needs.groupby([raced.method, raced.seed], sort=False).min()


def convergence(raced: pd.DataFrame, table: Replay) -> pd.DataFrame:
    """For each method, how often and how soon it came within 5% of the recorded best."""
    needs = to_near_best(raced, table)
    medians = needs.fillna(np.inf).groupby("method").median()
    columns = {
        "share of seeds that converged": needs.trials.notna().groupby("method").mean(),
        "median trials to converge": medians.trials,
        "median cluster time, in median runs": medians.spent,
    }
    return pd.DataFrame(columns).loc[medians.spent.sort_values().index]


def bands(raced: pd.DataFrame, x: str) -> pd.DataFrame:
    """Each method's quartiles over the seeds of the best value so far, along "trial" or "spent"."""
    steps = (
        np.unique(raced.trial)
        if x == "trial"
        else np.linspace(raced.spent[raced.trial == 0].max(), raced.spent.max(), 80)
    )
    curves = raced.pivot_table(index=x, columns=["method", "seed"], values="best", sort=False).sort_index()
    return (
        curves.ffill()
        .reindex(steps, method="ffill")
        .T.groupby("method", sort=False)
        .quantile(np.array([0.25, 0.5, 0.75]))
    )
