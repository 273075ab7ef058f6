"""Turns a search that calls a cost function into a sampler."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from optuna.trial import FrozenTrial

from toolkit.arrays import Floats
from toolkit.search.lattice import Lattice
from toolkit.search.sampler import SpaceSampler, seen_value
from toolkit.space import Config, Key

type Cost = Callable[[Floats], float]

FAILED = 1e3  # Finite, because SciPy's methods do arithmetic on costs.
_PATIENCE, _RESTARTS = 200, 5


class _UntriedError(Exception):
    pass


class _StuckError(Exception):
    pass


class Procedure(SpaceSampler):
    """A search of the unit cube, in which each knob's levels have equal shares of its side.

    For every proposal the search is run again from its beginning, on the known results, until it wants a new one. So
    it needs no state. When it ends, or finds nothing new in 200 steps, it starts afresh from a random point.
    """

    @abstractmethod
    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        """Minimises `cost`, which is 1 at the first finished trial."""

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        lattice = Lattice(self.space)
        values = {self.space.key(trial.params): seen_value(trial) for trial in past}
        unit = next(filter(None, values.values()), 1.0)
        costs: dict[bytes, float] = {}
        reached: set[Key] = set()
        idle = 0

        def cost(point: Floats) -> float:
            nonlocal idle
            row = (point * lattice.sizes).astype(np.int64).clip(0, lattice.sizes - 1)
            if (idle := idle + 1) > _PATIENCE:
                raise _StuckError
            if row.tobytes() not in costs:
                config = lattice.config(lattice.nearest(row))
                if (key := self.space.key(config)) not in tried and self.space.allows(config):
                    raise _UntriedError(config)
                if key in tried and key not in reached:
                    reached.add(key)
                    idle = 0
                costs[row.tobytes()] = min((values.get(key) or np.inf) / unit, FAILED)
            return costs[row.tobytes()]

        own = np.random.default_rng([self.seed, 0, 2])
        start = own.random(len(lattice.sizes))
        if past:  # With no start given, the first trial is this procedure's own first point.
            start = (lattice.rows([past[0].params])[0] + 0.5) / lattice.sizes
        fruitless = 0
        try:
            cost(start)
            while fruitless < _RESTARTS:
                before, idle = len(reached), 0
                with suppress(_StuckError):
                    self.search(cost, start, own)
                fruitless = 0 if len(reached) > before else fruitless + 1
                start = own.random(len(start))
        except _UntriedError as wanted:
            return dict(wanted.args[0])
        return self.space.untried(tried, rng)
