"""The time of `Tuner.ask` with 20 knobs, after 50 and after 500 trials. Exits 1 on a miss."""

import sys
import time
from statistics import median

import numpy as np
import optuna

import toolkit

LIMIT_SECONDS = {50: 0.1, 500: 1}
SPACE = {f"knob {i}": [False, True] if i % 4 == 0 else list(range(1, 10)) for i in range(20)}


def step(tuner: toolkit.Tuner, rng: np.random.Generator) -> float:
    began = time.perf_counter()
    trial = tuner.ask()
    seconds = time.perf_counter() - began
    value = (100 + sum((v - 3) ** 2 for v in list(trial.config.values())[:6])) * rng.lognormal(0, 0.05)
    if trial.cap and value > trial.cap:
        tuner.tell(trial, status="capped")
    else:
        tuner.tell(trial, value)
    return seconds


met = []
for trials, limit in LIMIT_SECONDS.items():
    rng, storage = np.random.default_rng(0), optuna.storages.InMemoryStorage()
    filler = toolkit.Tuner(SPACE, method="random", storage=storage)
    for _ in range(trials - 50):
        step(filler, rng)
    tuner = toolkit.Tuner(SPACE, storage=storage)
    seconds = median([step(tuner, rng) for _ in range(59)][-9:])
    met.append(seconds < limit)
    print(f"{'ok  ' if met[-1] else 'MISS'} after {trials} trials: {seconds:.3f} s (needs under {limit})")
sys.exit(not all(met))
