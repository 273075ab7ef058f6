"""The genetic algorithm of Liao, Datta and Willke, "Gunther: Search-Based Auto-Tuning of MapReduce"."""

from collections.abc import Sequence
from itertools import batched
from statistics import fmean

import numpy as np
from optuna.trial import FrozenTrial

from toolkit.search.sampler import SpaceSampler
from toolkit.space import Config, Key, Space

_RETRIES = 30


def fitness(trial: FrozenTrial) -> float:
    """1 / time. A failed run has none, and a capped run is credited with its cap."""
    return 1 / trial.value if trial.value else 0.0


def survivors(trials: Sequence[FrozenTrial], size: int) -> list[FrozenTrial]:
    """The population, fittest first, after each finished pair of children has challenged its two weakest members."""
    population = sorted(trials[:size], key=fitness, reverse=True)
    for children in batched(trials[size:], 2, strict=False):
        if len(children) == 2:
            for place, child in zip((-1, -2), children, strict=True):
                if fitness(child) > fitness(population[place]):
                    population[place] = child
            population.sort(key=fitness, reverse=True)
    return population


def parents(population: Sequence[FrozenTrial], pair: int) -> tuple[FrozenTrial, FrozenTrial]:
    """The parents of a generation's `pair`-th pair of children."""
    mean = fmean(map(fitness, population))
    count = max(2, sum(fitness(member) > mean for member in population))
    return population[2 * pair % count], population[(2 * pair + 1) % count]


class GuntherSampler(SpaceSampler):
    """Gunther's search over D knobs.

    1. Run 2D random configurations: the population.
    2. Take two parents, in order of fitness, from the members above the mean fitness, or else the best two.
    3. With probability `crossover`, cut them at one point and swap the tails. This gives two children.
    4. With probability `mutation`, redraw each gene. While a child has run before, or is not allowed, redraw one more.
    5. Run the children. They replace the two weakest members, each only if it is fitter. Go to 2.
    """

    def __init__(self, *, space: Space, seed: int = 0, crossover: float = 0.7, mutation: float = 0.1) -> None:
        super().__init__(space=space, seed=seed)
        self.crossover, self.mutation = crossover, mutation

    def couple(self, past: Sequence[FrozenTrial], pair: int) -> Sequence[FrozenTrial]:
        """The parents of the search's `pair`-th pair of children."""
        genes = len(self.space.knobs)
        return parents(survivors(past, 2 * genes), pair % genes)

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        names = list(self.space.knobs)
        size = 2 * len(names)
        if len(past) < size:
            return self.space.untried(tried, rng)
        pair, sibling = divmod(len(past) - size, 2)
        couple = self.couple(past, pair)
        head, tail = (self.space.draw(rng) | couple[i].params for i in (sibling, 1 - sibling))
        shared = np.random.default_rng([self.seed, pair, 1])  # Siblings have the same cut.
        cut = shared.integers(1, len(names)) if len(names) > 1 and shared.random() < self.crossover else len(names)
        child = {name: (head if i < cut else tail)[name] for i, name in enumerate(names)}
        child |= {name: value for name, value in self.space.draw(rng).items() if rng.random() < self.mutation}
        for _ in range(_RETRIES):
            if self.space.key(child) not in tried and self.space.allows(child):
                return child
            gene = names[rng.integers(len(names))]
            child[gene] = self.space.draw(rng)[gene]
        return self.space.untried(tried, rng)
