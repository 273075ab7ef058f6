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

    def follow(self, look_up: Callable[[Config], float | None], first: Config | None, *, restart: bool = True) -> None:
        """Searches from `first`. `look_up` gives a configuration's value, or None if it failed, and may raise."""
        lattice = Lattice(self.space)
        costs: dict[bytes, float] = {}
        reached: set[Key] = set()
        idle, unit = 0, None

        def cost(point: Floats) -> float:
            nonlocal idle, unit
            row = (point * lattice.sizes).astype(np.int64).clip(0, lattice.sizes - 1)
            if (idle := idle + 1) > _PATIENCE:
                raise _StuckError
            if row.tobytes() not in costs:
                config, value = lattice.config(lattice.nearest(row)), None
                if (key := self.space.key(config)) == first_key or self.space.allows(config):
                    value, idle = look_up(config), idle * (key in reached)
                    reached.add(key)
                unit = unit or value
                costs[row.tobytes()] = min(value / unit, FAILED) if value and unit else FAILED
            return costs[row.tobytes()]

        own = np.random.default_rng([self.seed, 0, 2])
        start, first_key = own.random(len(lattice.sizes)), None
        if first is not None:
            start, first_key = (lattice.rows([first])[0] + 0.5) / lattice.sizes, self.space.key(first)
        cost(start)
        fruitless = 0
        while fruitless < _RESTARTS:
            before, idle = len(reached), 0
            with suppress(_StuckError):
                self.search(cost, start, own)
            if not restart:
                return
            fruitless = 0 if len(reached) > before else fruitless + 1
            start = own.random(len(start))

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        values = {self.space.key(trial.params): seen_value(trial) for trial in past}

        def look_up(config: Config) -> float | None:
            if (key := self.space.key(config)) not in tried:
                raise _UntriedError(config)
            return values.get(key)

        try:
            # With no start given, the first trial is this procedure's own first point.
            self.follow(look_up, past[0].params if past else None)
        except _UntriedError as wanted:
            return dict(wanted.args[0])
        return self.space.untried(tried, rng)
