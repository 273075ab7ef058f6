"""Gunther's search with its changes to the traditional genetic algorithm undone."""

from collections.abc import Collection, Sequence

import numpy as np
from optuna.trial import FrozenTrial

from toolkit.search.gunther import GuntherSampler, fitness, parents, survivors
from toolkit.space import Config, Key, Space

CHANGES = ("selection", "update", "memory")


class Ablated(GuntherSampler):
    """`without` names changes to undo.

    - selection: a roulette wheel draws the parents, with chances by fitness.
    - update: each generation's children replace it, whatever their fitness.
    - memory: a configuration that comes up again runs again.
    """

    def __init__(self, *, space: Space, without: Collection[str], seed: int = 0) -> None:
        super().__init__(space=space, seed=seed)
        self.without = without

    def couple(self, past: Sequence[FrozenTrial], pair: int) -> Sequence[FrozenTrial]:
        genes = len(self.space.knobs)
        generation, place = divmod(pair, genes)
        if "update" in self.without:
            population = sorted(past[2 * genes * generation :][: 2 * genes], key=fitness, reverse=True)
        else:
            population = survivors(past, 2 * genes)
        if "selection" not in self.without:
            return parents(population, place)
        chances = np.array([fitness(member) for member in population]) + 1e-12
        wheel = np.random.default_rng([self.seed, pair, 2])  # Siblings have the same parents.
        return [population[i] for i in wheel.choice(len(population), 2, p=chances / chances.sum())]

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        breeding = len(past) >= 2 * len(self.space.knobs)
        return super().propose(past, set() if breeding and "memory" in self.without else tried, rng)
