"""A search in which every run is a real one."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from toolkit.arrays import Floats
from toolkit.classify.advice import Advice
from toolkit.search.bayes import log_expected_gain
from toolkit.search.candidates import ranked
from toolkit.search.lattice import Lattice, Rows
from toolkit.search.priors import Prior, relatives
from toolkit.search.surrogate import MAX_RUNS, Guides, Observations, Surrogate
from toolkit.space import Config, Space

SLOWEST, SURE = 1.5, 1.5  # A step must be this many standard deviations short of that many times the untuned value.
CREDIT, CREDIT_A_NIGHT, REINVESTED = 0.5, 0.005, 0.5  # What steps may lose, in untuned runs.
QUIRK = 0.02  # The variance of what a configuration does not share with its neighbours.
HORIZON = 5  # The nights over which a step must pay.
SCALING = (0.8, 0.1)  # The mean and variance of the power of the input's size that the value follows.


class Night(NamedTuple):
    config: Config
    value: float | None  # None: it failed.
    size: float | None = None
    advice: Sequence[Advice] = ()


class Careful:
    """Chooses a night's configuration. `nights` are those so far, and `start` has succeeded in one of them.

    1. Model the logarithm of the value, as the default search does, plus a learned power of the input's size.
    2. After a failure, go back to the last configuration that succeeded. After two in a row, to `start`.
       Whatever a failed night changed is not tried again, nor anything further that way.
    3. Else take the step whose expected gain over the coming nights most exceeds its expected loss tonight,
       if it is unlikely to be 1.5 times as slow as `start`, and earlier gains or a small credit cover that loss.
    4. With no such step, run the best so far.
    """

    def __init__(
        self,
        space: Space,
        start: Config,
        nights: Sequence[Night],
        *,
        allows: Callable[[Config], bool] = lambda config: True,
        history: Sequence[pd.DataFrame] = (),
        seed: int = 0,
    ) -> None:
        self._space, self._lattice, self._nights, self._allows = space, Lattice(space), nights, allows
        self._rng = np.random.default_rng([seed, len(nights)])
        self._rows, self._start = self._lattice.rows(night.config for night in nights), self._lattice.rows([start])
        self._good = np.array([night.value is not None for night in nights])
        self._model = self._fit(history)
        self._untuned = float(self._model.predict(self._start)[0][0])
        self._barred = self._failures()
        known = np.unique(np.concatenate([self._start, self._rows[self._good]]), axis=0)
        known = known[[self._may_run(row) for row in known]]
        mean, spread = self._model.predict(known)
        self._best, self._best_cost = known[(place := np.argmin(mean + spread))], float(mean[place])

    def _fit(self, history: Sequence[pd.DataFrame]) -> Surrogate:
        """Of many nights: the very first, the first of each of the newest configurations, and the latest."""
        good = np.flatnonzero(self._good)
        firsts = np.sort(good[np.unique(self._rows[good], axis=0, return_index=True)[1]])
        kept = np.unique(np.concatenate([firsts[:1], firsts[-2 * MAX_RUNS :], good[-MAX_RUNS:]]))
        nights = [self._nights[place] for place in kept.tolist()]
        costs, sizes = np.log(np.array([(night.value, night.size) for night in nights], float)).T
        sizes = np.nan_to_num(sizes - np.nanmean(sizes)) if np.isfinite(sizes).any() else np.zeros(len(nights))
        seen = Observations(self._rows[kept], costs - costs[0], np.zeros(len(kept), bool))
        told = [
            (self._lattice.config(self._rows[p]), advice) for p in firsts.tolist() if (advice := self._nights[p].advice)
        ]
        prior = Prior(self._lattice, relatives(history, self._space, self._rng), told)

        def guides(rows: Rows) -> Guides:
            """Predictions are for an input of the usual size."""
            shapes, means, variances = prior.guides(rows)
            own = sizes if rows is seen.rows else np.zeros(len(rows))
            same = (self._rows[firsts, None] == rows).all(axis=2)
            quirks = np.vstack([same, ~same.any(axis=0)])
            return Guides(
                np.vstack([shapes, own, quirks]),
                np.concatenate([means, [SCALING[0]], np.zeros(len(quirks))]),
                np.concatenate([variances, [SCALING[1]], np.full(len(quirks), QUIRK)]),
            )

        return Surrogate(self._lattice, seen, guides, prior.relevance)

    def _failures(self) -> list[tuple[Rows, Rows]]:
        """Each failed row, with the nearest that had succeeded by then.

        Where failures in a row reach `start` too, the settings were not their cause.
        """
        streaks = np.cumsum(self._good)
        excused = streaks[~self._good & (self._rows == self._start).all(axis=1)]
        found = []
        for night in np.flatnonzero(~self._good & ~np.isin(streaks, excused)):
            failed, earlier = self._rows[night], np.concatenate([self._start, self._rows[:night][self._good[:night]]])
            found.append((failed, earlier[self._lattice.gaps(earlier, failed[None]).sum(axis=0).argmin()]))
        return found

    def _may_run(self, row: Rows) -> bool:
        if (row == self._start[0]).all():
            return True
        worked = (self._rows[self._good] == row).all(axis=1).any()
        ordered = np.array([bool(knob.kind) for knob in self._lattice.knobs])
        for failed, before in self._barred:
            beyond = np.where(ordered, np.sign(failed - before) * (row - failed) >= 0, row == failed)
            if (row == failed).all() or (not worked and (beyond & (failed != before)).any()):
                return False
        return self._space.allows(config := self._lattice.config(row)) and self._allows(config)

    @property
    def best(self) -> tuple[Config, float]:
        """The best so far, and the share of the untuned value that the model expects it to save."""
        return self._space.active(self._lattice.config(self._best)), 1 - math.exp(self._best_cost - self._untuned)

    def _fallback(self) -> Rows:
        own = not self._good[-2:].any() or (self._rows[-1] == self._start[0]).all()
        earlier = () if own else self._rows[self._good][::-1]
        return np.asarray(next((row for row in earlier if self._may_run(row)), self._start[0]))

    def _step(self) -> Rows:
        saved = float(np.sum(1 - np.exp(self._model.predict(self._rows[self._good])[0] - self._untuned)))
        balance = CREDIT + CREDIT_A_NIGHT * len(self._nights) + min(saved, REINVESTED * saved) - len(self._barred)

        def worth(rows: Rows) -> Floats:
            mean, spread = self._model.predict(rows)
            loss = np.exp(mean + spread**2 / 2 - self._untuned) - math.exp(self._best_cost - self._untuned)
            gain = np.exp(log_expected_gain(mean - self._best_cost, spread))
            worst = mean + SURE * spread - self._untuned
            safe = (worst < math.log(SLOWEST)) & (np.expm1(worst) < balance)
            return np.asarray(np.where(safe, HORIZON * gain - loss, -math.inf))

        steps = ranked(self._lattice, worth, leaders=self._best[None], tried=self._rows, rng=self._rng)
        staying = worth(self._best[None])[0]
        return np.asarray(next(filter(self._may_run, steps[worth(steps) > max(0, staying)]), self._best))

    def choose(self) -> Config:
        return self._space.active(self._lattice.config(self._step() if self._good[-1] else self._fallback()))
