"""Tables worked out from a study, for the figures to draw."""

import numpy as np
import pandas as pd

from toolkit.knob import as_text
from toolkit.study.store import Study

MIN_TRIALS_FOR_IMPORTANCE = 6


def progress(study: Study) -> pd.DataFrame:
    """The trials, with `shown` (a stopped run at the time that it was stopped) and the `best` value so far."""
    trials = study.trials
    stopped = trials.seconds.where(trials.outcome.isin(["capped", "hung"]) & (study.header.objective.name == "time"))
    best = trials.value.where(trials.outcome == "succeeded").cummin().ffill()
    return trials.assign(shown=trials.value.fillna(stopped), best=best)


def importance(study: Study) -> pd.Series[float]:
    """Each knob's share of the error that a random forest makes when that knob's column is shuffled.

    The forest learns the log of the value, a stopped run as the worst of all: caps tighten as the search goes on, so
    their own values would credit whatever was tried late. Empty if there are too few trials.
    """
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.inspection import permutation_importance

    trials = progress(study).dropna(subset="shown")
    if len(trials) < MIN_TRIALS_FOR_IMPORTANCE or trials.shown.nunique() < 2:
        return pd.Series(dtype=float)
    knobs = study.space.knobs
    places = [[k.levels.index(v) if v in k.levels else -1 for v in trials[name]] for name, k in knobs.items()]
    features, target = np.transpose(places), np.log(trials.value.fillna(trials.shown.max()))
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
