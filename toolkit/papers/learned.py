"""Gunther's section 3.2: how many runs a learned model needs to predict a job's time."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from toolkit.intervals import geometric_means
from toolkit.papers.cases import Case, first_testbed
from toolkit.papers.claims import Claim, tested, untested
from toolkit.papers.parallel import for_each

SIZES, HELD_OUT, GOAL, PUBLISHED_RUNS = (10, 20, 40, 80, 140, 200, 240), 1 / 6, 0.1, 200
NO_MODEL = "the mean, with no model"
MODELS = {
    "neural network": MLPRegressor(hidden_layer_sizes=(16,), alpha=0.1, solver="lbfgs", max_iter=100, random_state=0),
    "support vectors": SVR(epsilon=0.05),
    "linear": LinearRegression(),
    "tree": DecisionTreeRegressor(min_samples_leaf=4, random_state=0),  # scikit-learn has no M5.
    NO_MODEL: DummyRegressor(),
}


def _errors(case: Case, seeds: int) -> pd.DataFrame:
    levels = case.runs.drop(columns="value").rank(method="dense")
    inputs = ((levels - levels.mean()) / levels.std().clip(lower=1e-9)).to_numpy()
    logs, rows = np.log(case.runs.value.to_numpy() / case.thumb_seconds), []
    for seed in range(seeds):
        test, rest = np.split(np.random.default_rng(seed).permutation(len(logs)), [max(1, round(HELD_OUT * len(logs)))])
        for size in [size for size in SIZES if size <= len(rest)] or [len(rest)]:
            for name, model in MODELS.items():
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    predicted = clone(model).fit(inputs[rest[:size]], logs[rest[:size]]).predict(inputs[test])
                rows.append((name, size, seed, np.abs(np.exp(predicted - logs[test]) - 1).mean()))
    return pd.DataFrame(rows, columns=["model", "runs", "seed", "error"])


def errors(cases: Sequence[Case], *, seeds: int) -> pd.DataFrame:
    """By model and training runs: the mean error on configurations that it has not seen, as a share of their time.

    On the first testbed alone: one with smaller tables would drop out of the mean halfway along.
    """
    found = for_each(first_testbed(cases), _errors, seeds)
    pooled = found.groupby(["model", "runs", "seed"], sort=False).error.mean()
    return geometric_means(pooled.transform(np.log), ["model", "runs"])


def claims(found: pd.DataFrame) -> list[Claim]:
    claim, published = "A learned model needs many runs to be about 90% accurate (section 3.2)", "over 200 runs"
    best = found.middle.drop(NO_MODEL, level="model").groupby(level="runs").min()
    enough = best.index[best <= GOAL]
    if enough.empty and best.index[-1] < PUBLISHED_RUNS:
        return [untested(claim, published, f"The tables give only {best.index[-1]} training runs, and none sufficed.")]
    ours = f"{enough[0]} runs" if len(enough) else f"not reached: {1 - best.iloc[-1]:.0%} with {best.index[-1]} runs"
    why = (
        "Accuracy is 1 less the mean relative error, of the best of four kinds of model, on the first testbed."
        f" It holds if {PUBLISHED_RUNS} runs or fewer do not give 90%. Most targets are single runs, whose noise no"
        " model predicts."
    )
    return [tested(claim, published, ours, holds=enough.empty or enough[0] > PUBLISHED_RUNS, why=why)]
