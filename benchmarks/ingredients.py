"""What each ingredient of the default method is worth: the yardstick's score with that one taken out.

python benchmarks/ingredients.py FOLDER, where FOLDER holds yardstick.py and its landscapes.
"""

import multiprocessing
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

from toolkit.intervals import geometric_mean
from toolkit.search import bayes, surrogate

sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
yardstick, SUITE = import_module("yardstick"), Path(sys.argv[1], "landscapes")
SEEDS = range(200, 260)  # Not the yardstick's own, nor those that the constants were chosen on.
observe, history = surrogate.Observations.of, yardstick.history


def bounds_as_values(*runs: object) -> surrogate.Observations:
    seen = observe(*runs)
    return seen._replace(bounded=np.zeros_like(seen.bounded))


def shuffled_history(suite: Path, name: str, rng: np.random.Generator) -> list[pd.DataFrame]:
    return [runs.assign(value=rng.permutation(runs.value)) for runs in history(suite, name, rng)]


COLD = {
    "whole": [],
    "no caps": [patch.object(bayes.BayesSampler, "cap", lambda *_: None)],
    "bounds taken as values": [patch.object(surrogate.Observations, "of", bounds_as_values)],
    "all knobs equally relevant": [patch.object(surrogate, "RELEVANCE", (0.2, 1e-6))],
    "no growing margin": [patch.object(bayes, "MARGIN_PER_TRIAL", 0)],
}
WARM = {
    "history": [],
    "history, plain logarithm": [patch.object(surrogate, "TAIL", 1e6)],
    "shuffled history": [patch.object(yardstick, "history", shuffled_history)],
}


def log_times(patches: list, *, warm: bool) -> pd.Series:
    cases = [("toolkit", SUITE, name, seed, warm) for name in yardstick.index(SUITE).index for seed in SEEDS]
    with ExitStack() as stack:
        for change in patches:
            stack.enter_context(change)
        with multiprocessing.get_context("fork").Pool() as pool:
            times = pool.starmap(yardstick.time_to_near_best, cases, chunksize=3)
    return pd.Series(np.log(times), pd.MultiIndex.from_tuples([(c[2].partition("/")[0], c[3]) for c in cases]))


whole = log_times([], warm=False)
for name, patches in (COLD | WARM).items():
    logs = whole if name == "whole" else log_times(patches, warm=name in WARM)
    score, gaps = (
        logs.groupby(level=0).mean().mean(),
        (logs - whole).groupby(level=[0, 1]).mean().groupby(level=1).mean(),
    )
    ratio, low, high = geometric_mean(gaps)
    print(f"{name:36} {np.exp(score):5.2f}  {ratio:.2f}x the whole, cold ({low:.2f} to {high:.2f})", flush=True)
