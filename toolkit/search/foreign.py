"""Any Optuna sampler, held to a space's rules."""

import math
from collections.abc import Sequence

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from toolkit.search.lattice import Lattice
from toolkit.search.sampler import SpaceSampler, seen_value
from toolkit.space import Config, Key, Space

_ATTEMPTS = 10


class ForeignSampler(SpaceSampler):
    """Lets `sampler` search level numbers, in a study of its own, so that it sees which knobs are ordered.

    It is told the logarithm of each value, and a failure as the worst so far. When it asks for what has run, or is not
    allowed, it is answered at once and asked again; after ten such answers a random configuration runs.
    """

    def __init__(self, *, space: Space, sampler: BaseSampler, seed: int = 0) -> None:
        super().__init__(space=space, seed=seed)
        self._restart(sampler)

    def _restart(self, sampler: BaseSampler) -> None:
        self._lattice, self._inner = Lattice(self.space), optuna.create_study(sampler=sampler)
        self._asked: dict[Key, optuna.Trial] = {}
        self._told: dict[Key, float] = {}
        self._ranges: dict[str, BaseDistribution] = {
            knob.name: IntDistribution(0, size - 1) if knob.kind else CategoricalDistribution(range(size))
            for knob, size in zip(self._lattice.knobs, self._lattice.sizes.tolist(), strict=True)
        }

    def _catch_up(self, past: Sequence[FrozenTrial]) -> None:
        for trial in past:
            if not trial.state.is_finished() or (key := self.space.key(trial.params)) in self._told:
                continue
            value = seen_value(trial)
            self._told[key] = cost = math.log(value) if value else max(self._told.values(), default=0)
            if key in self._asked:
                self._inner.tell(self._asked.pop(key), cost)
            else:
                numbers = dict(zip(self._ranges, self._lattice.rows([trial.params])[0].tolist(), strict=True))
                self._inner.add_trial(optuna.create_trial(params=numbers, distributions=self._ranges, value=cost))

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        if self._lattice.space is not self.space:
            self._restart(self._inner.sampler)
        self._catch_up(past)
        for _ in range(_ATTEMPTS):
            handle = self._inner.ask(self._ranges)
            config = self._lattice.config(self._lattice.nearest(np.array([handle.params[n] for n in self._ranges])))
            if (key := self.space.key(config)) not in tried and self.space.allows(config):
                self._asked[key] = handle
                return config
            cost = self._told.get(key, max(self._told.values(), default=None))
            self._inner.tell(handle, cost, state=TrialState.FAIL if cost is None else None)
        return self.space.untried(tried, rng)


class TpeSampler(SpaceSampler):
    """Optuna's tree-structured Parzen estimator, after five random trials."""

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        sampler = TPESampler(n_startup_trials=5, seed=int(rng.integers(2**32)))
        return ForeignSampler(space=self.space, sampler=sampler).propose(past, tried, rng)
