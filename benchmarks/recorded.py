"""Cluster time to a near-best configuration on recorded tables, beside Optuna and the baselines. Exits 1 on a miss.

python benchmarks/recorded.py [TABLE ...]. Optuna's GP needs torch, so run it in an environment of its own.
"""

import os
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from copy import copy
from functools import partial
from itertools import product

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import optuna
import pandas as pd
import torch  # noqa: F401 (without it, the strongest peers would fail only after their first five trials)
from optuna.trial import FrozenTrial, TrialState

import toolkit
from toolkit.engines.replay import recordings
from toolkit.search.foreign import ForeignSampler
from toolkit.search.tuner import METHODS
from toolkit.study import racing

SEEDS, BUDGET, NOISE = 30, 40, 0.03


class CappedPeer(ForeignSampler):
    """Stops a run at 1.2 times the best, and takes it to have needed a fifth more."""

    def cap(self, past: Sequence[FrozenTrial]) -> float | None:
        return min((1.2 * trial.value for trial in past if trial.state == TrialState.COMPLETE), default=None)

    def _catch_up(self, past: Sequence[FrozenTrial]) -> None:
        trials = [copy(trial) for trial in past]
        for trial in trials:
            if trial.state == TrialState.PRUNED:
                trial.value *= 1.2
        super()._catch_up(trials)


class Unadvised(toolkit.Tuner):
    def tell(self, *result: object, advice: object = (), **status: object) -> None:
        super().tell(*result, **status)


def peer(wrapper: type, sampler: type, space: toolkit.Space, *, start: dict, seed: int) -> toolkit.Tuner:
    method = wrapper(space=space, seed=seed, sampler=sampler(seed=seed, n_startup_trials=5))
    return toolkit.Tuner(space, start=start, method=method)


OURS = {"bayes": toolkit.Tuner, "bayes, no advice": Unadvised}
PEERS = {name: partial(toolkit.Tuner, method=name) for name in METHODS if name not in OURS} | {
    "gp": partial(peer, ForeignSampler, optuna.samplers.GPSampler),
    "gp, capped": partial(peer, CappedPeer, optuna.samplers.GPSampler),
    "tpe, capped": partial(peer, CappedPeer, optuna.samplers.TPESampler),
}


def log_times(name: str, seed: int) -> pd.Series:
    """A search that does not get there within the budget is charged twice the budget."""
    warnings.simplefilter("ignore")
    table, rules = toolkit.Replay(name), {"budget": BUDGET, "noise": NOISE, "any_start": True, "until_near_best": True}
    spent = racing.to_near_best(racing.race(table, OURS | PEERS, seeds=[seed], **rules), table).spent
    return np.log(spent.fillna(2 * BUDGET)).droplevel("seed")


if __name__ == "__main__":
    cases = list(product(sys.argv[1:] or sorted(recordings().keys() - {"sort-grid"}), range(SEEDS)))
    with ProcessPoolExecutor() as pool:
        logs = pd.DataFrame(pool.map(log_times, *zip(*cases, strict=True)), pd.MultiIndex.from_tuples(cases))
    print(np.exp(logs.groupby(level=0).mean().T.assign(all=logs.mean())).sort_values("all").round(1))
    best = logs[list(PEERS)].mean().idxmin()
    gaps = (logs[best] - logs["bayes"]).groupby(level=1).mean()
    lead, low, high = np.exp(gaps.mean() + np.array([0, -1.7, 1.7]) * gaps.sem())
    print(f"{'ok  ' if lead >= 2 else 'MISS'} {lead:.2f}x {best} (90% interval {low:.2f} to {high:.2f}; needs 2x)")
    sys.exit(bool(lead < 2))
