"""The searches that the two papers compare with, sized for budgets of a few dozen runs."""

import math
from statistics import fmean

import numpy as np
from scipy import optimize

from toolkit.arrays import Floats
from toolkit.search.procedure import FAILED, Cost, Procedure


def _population(start: Floats, size: int, rng: np.random.Generator) -> Floats:
    return np.vstack([start, rng.random((size - 1, len(start)))])


class TraditionalGa(Procedure):
    """The textbook genetic algorithm, with Gunther's population size and rates.

    1. Run 2D random configurations.
    2. Draw parents by roulette wheel, with fitness 1 / cost.
    3. Cross each pair at one point with probability 0.7, and redraw each gene with probability 0.1.
    4. The children replace their parents. Go to 2.
    """

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        knobs = len(start)
        population = _population(start, 2 * knobs, rng)
        while True:
            fitness = np.array([1 / cost(member) for member in population])
            mothers, fathers = rng.choice(population, (2, knobs), p=fitness / fitness.sum())
            cuts = np.where(rng.random(knobs) < 0.7, rng.integers(1, max(2, knobs), knobs), knobs)
            head = np.arange(knobs) < cuts[:, None]
            children = np.vstack([np.where(head, mothers, fathers), np.where(head, fathers, mothers)])
            population = np.where(rng.random(children.shape) < 0.1, rng.random(children.shape), children)


class ParticleSwarm(Procedure):
    """Kennedy and Eberhart's swarm, with Clerc and Kennedy's constriction constants.

    1. Run 8 random configurations: the particles.
    2. Each keeps 0.73 of its speed, and is pulled by up to 1.5 times the way to its own best and to the swarm's.
    3. Move and run each. Go to 2.
    """

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        places = _population(start, 8, rng)
        speeds = (rng.random(places.shape) - places) / 2
        bests, best_costs = places.copy(), np.array([cost(place) for place in places])
        while True:
            for i, place in enumerate(places):
                own, shared = 1.496 * rng.random((2, len(start)))
                speeds[i] = (
                    0.7298 * speeds[i] + own * (bests[i] - place) + shared * (bests[best_costs.argmin()] - place)
                )
                places[i] = (place + speeds[i]).clip(0, 1)
                if (value := cost(places[i])) < best_costs[i]:
                    bests[i], best_costs[i] = places[i], value


class RecursiveRandomSearch(Procedure):
    """Ye and Kalyanaraman's search, with p = 0.9, r = 0.25, q = 0.9, v = 0.5, c = 0.5 and s = 0.001.

    1. Run n = ln(1 - p) / ln(1 - r) uniform points, and take the best.
    2. Sample a box around it with a share r of the volume. Move the box to any better point.
    3. After ln(1 - q) / ln(1 - v) misses in a row, shrink the share by c. Below s, go on to 4.
    4. Run uniform points until one beats the mean of the best points of all earlier sets of n. Go to 2.
    """

    POINTS, MISSES = round(math.log(0.1) / math.log(0.75)), round(math.log(0.1) / math.log(0.5))

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        point = min(_population(start, self.POINTS, rng), key=cost)
        minima, batch = [cost(point)], []
        while True:
            self._exploit(cost, point, rng)
            promising = False
            while not promising:
                batch.append(cost(point := rng.random(len(start))))
                promising = batch[-1] < fmean(minima)
                if len(batch) == self.POINTS:
                    minima, batch = [*minima, min(batch)], []

    def _exploit(self, cost: Cost, centre: Floats, rng: np.random.Generator) -> None:
        share, misses, best = 0.25, 0, cost(centre)
        while share > 0.001:
            reach = share ** (1 / len(centre)) / 2
            point = rng.uniform((centre - reach).clip(0, 1), (centre + reach).clip(0, 1))
            if (value := cost(point)) < best:
                centre, best, misses = point, value, 0
            elif (misses := misses + 1) == self.MISSES:
                share, misses = share / 2, 0


class BestConfig(Procedure):
    """Zhu et al.'s divide-and-diverge sampling and recursive bound-and-search, with 8 points a round.

    1. Run a Latin hypercube within the bounds, which at first are the whole space.
    2. If its best is the best so far, bound each knob by that point's nearest sampled neighbours.
    3. Otherwise take the bounds away. Go to 1.
    """

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        whole = low, high = np.zeros_like(start), np.ones_like(start)
        best = cost(start)
        while True:
            strata = rng.permuted(np.tile(np.arange(8), (len(start), 1)), axis=1).T
            points = low + (high - low) * (strata + rng.random(strata.shape)) / 8
            winner = min(points, key=cost)
            if cost(winner) < best:
                best = cost(winner)
                low, high = (
                    np.where(points < winner, points, low).max(0),
                    np.where(points > winner, points, high).min(0),
                )
            else:
                low, high = whole


class Annealing(Procedure):
    """SciPy's generalised simulated annealing, with no local search. Its cost is in percent of the start's."""

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        bounds = [(0, 1)] * len(start)
        optimize.dual_annealing(
            lambda point: 100 * cost(point), bounds, x0=start, initial_temp=50, no_local_search=True, rng=rng
        )


class NelderMead(Procedure):
    """SciPy's simplex. It starts half the space wide, because a narrow one would lie within one level."""

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        simplex = np.vstack([start, start + np.diag(np.where(start < 0.5, 0.5, -0.5))])
        options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": FAILED}
        optimize.minimize(cost, start, method="Nelder-Mead", bounds=[(0, 1)] * len(start), options=options)


class Powell(Procedure):
    """SciPy's conjugate directions."""

    def search(self, cost: Cost, start: Floats, rng: np.random.Generator) -> None:
        optimize.minimize(cost, start, method="Powell", bounds=[(0, 1)] * len(start), options={"xtol": 0.02})
