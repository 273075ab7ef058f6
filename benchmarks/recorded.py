"""Cluster time to a near-best configuration on recorded tables, beside Optuna and the baselines. Exits 1 on a miss.

python benchmarks/recorded.py [TABLE ...], in the environment of benchmarks/environment.yml.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from optuna.samplers import GPSampler, TPESampler
from peers import peer

import toolkit
from toolkit.engines.replay import recordings
from toolkit.intervals import geometric_mean
from toolkit.search.tuner import METHODS
from toolkit.study import racing

SEEDS, BUDGET, NOISE = 15, 40, 0.03
HELD_OUT = ("mapreduce-indexer", "spark-pagerank")  # No rule or constant was chosen with these in view.


class Unadvised(toolkit.Tuner):
    def tell(self, *result: object, advice: object = (), **status: object) -> None:
        super().tell(*result, **status)


def tuner(sampler: type, space: toolkit.Space, *, start: dict, seed: int, capped: bool = True) -> toolkit.Tuner:
    return toolkit.Tuner(space, start=start, method=peer(sampler, space, seed=seed, capped=capped))


OURS = {"bayes": toolkit.Tuner, "bayes, no advice": Unadvised}
PEERS = {name: partial(toolkit.Tuner, method=name) for name in METHODS if name not in OURS} | {
    "gp": partial(tuner, GPSampler, capped=False),
    "gp, capped": partial(tuner, GPSampler),
    "tpe, capped": partial(tuner, TPESampler),
}


def log_times(name: str, seed: int) -> pd.Series:
    """A search that does not get there within the budget is charged twice the budget."""
    warnings.simplefilter("ignore")
    table, rules = toolkit.Replay(name), {"budget": BUDGET, "noise": NOISE, "any_start": True, "until_near_best": True}
    spent = racing.to_near_best(racing.race(table, OURS | PEERS, seeds=[seed], **rules), table).spent
    return np.log(spent.fillna(2 * BUDGET)).droplevel("seed")


def leads(title: str, logs: pd.DataFrame) -> bool:
    """Prints the lead over the peer that is best on these tables together."""
    print(f"\n{title}\n{np.exp(logs.groupby(level=0).mean().T.assign(all=logs.mean())).sort_values('all').round(1)}")
    best = logs[list(PEERS)].mean().idxmin()
    gaps = (logs[best] - logs["bayes"]).groupby(level=1).mean()
    lead, low, high = geometric_mean(gaps)
    print(f"{'ok  ' if lead >= 2 else 'MISS'} {lead:.2f}x {best} (90% interval {low:.2f} to {high:.2f}; needs 2x)")
    return lead >= 2


if __name__ == "__main__":
    pd.set_option("display.width", 120, "display.max_columns", None)
    cases = list(product(sys.argv[1:] or sorted(recordings().keys() - {"sort-grid"}), range(SEEDS)))
    with ProcessPoolExecutor() as pool:
        logs = pd.DataFrame(pool.map(log_times, *zip(*cases, strict=True)), pd.MultiIndex.from_tuples(cases))
    groups = logs.groupby(lambda case: "Held out" if case[0] in HELD_OUT else "The other tables")
    met = [leads(title, part) for title, part in groups]
    sys.exit(not all(met))
