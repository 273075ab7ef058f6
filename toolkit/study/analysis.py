"""Tables worked out from a study or a replay, for the figures to draw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from toolkit.engines.replay import Replay
from toolkit.knob import as_text
from toolkit.search.tuner import Tuner
from toolkit.study.store import Study

MIN_TRIALS_FOR_IMPORTANCE = 6
NEAR_BEST = 1.05


def progress(study: Study) -> pd.DataFrame:
    """The trials, with `shown` (a stopped run at the time that it was stopped) and the `best` value so far."""
    trials = study.trials
    stopped = trials.seconds.where(trials.outcome.isin(["capped", "hung"]) & (study.header.objective.name == "time"))
    best = trials.value.where(trials.outcome == "succeeded").cummin().ffill()
    return trials.assign(shown=trials.value.fillna(stopped), best=best)


def importance(study: Study) -> pd.Series[float]:
    """Each knob's share of the error that a random forest makes when that knob's column is shuffled.

    The forest learns the log of the value, a stopped run at its lower bound. Empty if there are too few trials.
    """
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.inspection import permutation_importance

    trials = progress(study).dropna(subset="shown")
    if len(trials) < MIN_TRIALS_FOR_IMPORTANCE or trials.shown.nunique() < 2:
        return pd.Series(dtype=float)
    knobs = study.space.knobs
    places = [[k.levels.index(v) if v in k.levels else -1 for v in trials[name]] for name, k in knobs.items()]
    features, target = np.transpose(places), np.log(trials.shown)
    forest = RandomForestRegressor(50, random_state=0).fit(features, target)
    losses = permutation_importance(forest, features, target, n_repeats=5, random_state=0).importances_mean.clip(0)
    return pd.Series(losses / (losses.sum() or 1), index=list(knobs)).sort_values()


def by_level(study: Study, knob: str) -> pd.DataFrame:
    """The trials that have a value, in the order of `knob`'s levels, with the level as text."""
    levels = study.space.knobs[knob].levels
    trials = progress(study).dropna(subset="shown")
    order = [levels.index(value) if value in levels else -1 for value in trials[knob]]
    labels = ["not set" if value is None else as_text(value) for value in trials[knob]]
    return trials.assign(level=labels, order=order).sort_values("order", kind="stable")


def race(table: Replay, methods: Sequence[str], *, trials: int, seeds: Sequence[int]) -> pd.DataFrame:
    """The best value so far, for each method, seed and trial. No run is capped."""
    rows = []
    for method in methods:
        for seed in seeds:
            tuner, best = Tuner(table.space, start=table.start, method=method, seed=seed), np.nan
            for _ in range(trials):
                trial = tuner.ask()
                seconds = table.run(trial.config).seconds or np.nan
                tuner.tell(trial, seconds)
                rows.append((method, seed, trial.number, best := np.fmin(best, seconds)))
    return pd.DataFrame(rows, columns=["method", "seed", "trial", "best"])


def convergence(raced: pd.DataFrame, table: Replay) -> pd.DataFrame:
    """For each method, how often and how soon it came within 5% of the recorded best."""
    near = raced.trial.where(raced.best <= NEAR_BEST * table.table.value.min()) + 1
    needed = near.groupby([raced.method, raced.seed]).min()
    return pd.DataFrame(
        {
            "share of seeds that converged": needed.notna().groupby("method").mean(),
            "median trials to converge": needed.fillna(np.inf).groupby("method").median(),
        }
    )
