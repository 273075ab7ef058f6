"""Whole studies of a simulated job with 5% noise: how often is a gain claimed? Exits 1 on a miss."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

import numpy as np

import toolkit
from toolkit.engines.base import Engine, Launch
from toolkit.space import Config

SEEDS, NOISE, DRIFT = 300, 0.05, 0.005


class Noisy(Engine):
    """One knob of three saves `gain`. Each run is slower than the one before by `drift`."""

    name = "noisy"

    def __init__(self, gain: float, drift: float, seed: int) -> None:
        self.gain, self.drift, self.rng, self.runs = gain, drift, np.random.default_rng(seed), 0

    def run(self, config: Config, cap: float | None = None, *, launch: Launch | None = None) -> toolkit.Run:
        self.runs += 1
        seconds = 100 * (1 - self.gain * config.get("a", 0)) * self.rng.lognormal(self.drift * self.runs, NOISE)
        capped = cap is not None and seconds > cap
        return toolkit.Run(status="capped" if capped else "succeeded", seconds=cap if capped else seconds)

    def identity(self) -> dict:
        return {}

    def default_space(self, baseline: toolkit.Run) -> toolkit.Space:
        return toolkit.Space({"a": [0, 1], "b": [0, 1, 2], "c": [0, 1, 2]})

    def start_value(self, knob: str, baseline: toolkit.Run) -> int:
        return 0


def claims_gain(gain: float, drift: float, seed: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return toolkit.tune(Noisy(gain, drift, seed), study=folder, seed=seed, say=None).verdict.kind == "gain"


if __name__ == "__main__":
    met = []
    with ProcessPoolExecutor() as pool:
        for gain in (0, 0.1):
            for drift in (DRIFT, -DRIFT):
                share = np.mean(list(pool.map(claims_gain, repeat(gain), repeat(drift), range(SEEDS), chunksize=10)))
                met.append(share >= 0.8 if gain else share <= 0.05)
                verdict = "ok  " if met[-1] else "MISS"
                print(f"{verdict} true gain {gain:.0%}, drift {drift:+.1%} a run: claimed in {share:.1%}", flush=True)
    sys.exit(not all(met))
