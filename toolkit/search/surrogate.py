"""A Gaussian process that learns from lower bounds too."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

from toolkit.arrays import Floats
from toolkit.search.lattice import Lattice, Rows

STEPS, MAX_RUNS = 12, 80
# Each prior's median, and the standard deviation of its logarithm. Relevance's is wide: few knobs matter.
RELEVANCE, AMPLITUDE, NOISE = (0.09, 2.0), (0.3, 0.7), (0.0025, 0.7)
LEVEL_VARIANCE = 0.2
TAIL = 0.4


def compress(ratios: Floats) -> Floats:
    """The cost of a value that is so many times the best. Just how bad a bad run is matters little."""
    logs = np.log(ratios)
    return np.where(logs > 0, TAIL * np.log1p(np.abs(logs) / TAIL), logs)


class Observations(NamedTuple):
    """Runs, best first. Where `bounded`, the cost is only known to be higher."""

    rows: Rows
    costs: Floats
    bounded: NDArray[np.bool]

    @classmethod
    def of(cls, rows: Rows, values: Floats, bounds: Floats, rng: np.random.Generator) -> Self:
        """With neither a value nor a bound, a run is worse than the worst. Of many, the best and a sample are kept."""
        bounded = np.isnan(values)
        known = np.where(bounded, bounds, values)
        known = np.where(np.isnan(known), 1.1 * np.nanmax(known), known)
        order, half = np.lexsort([known, bounded]), MAX_RUNS // 2
        kept = np.concatenate([order[:half], rng.permutation(order[half:])[:half]])
        return cls(rows[kept], compress(known / np.nanmin(values))[kept], bounded[kept])


class Guides(NamedTuple):
    """Shapes that the costs may follow. Each one's weight is normal, with that mean and variance."""

    shapes: Floats  # A row for each guide, and a column for each configuration.
    means: Floats
    variances: Floats


def no_guides(rows: Rows) -> Guides:
    return Guides(np.zeros((0, len(rows))), np.zeros(0), np.zeros(0))


def _stand_ins(bounds: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The observation, and its added noise, that moves a normal belief as far as "above the bound" does."""
    z = (bounds - mean) / np.sqrt(variance)
    push = np.sqrt(2 / np.pi) / erfcx(np.maximum(z, -25) / np.sqrt(2))
    shrink = np.clip(push * (push - z), 1e-4, 1 - 1e-6)
    return mean + np.sqrt(variance) * push / shrink, variance * (1 / shrink - 1)


class Surrogate:
    """The kernel is amplitude * exp(-sum of each knob's relevance * gap), plus the guides, plus noise.

    The hyperparameters climb their posterior from the prior's medians. Each step of the climb is also a step of
    expectation propagation, which stands a noisy observation in for each bound.
    """

    def __init__(
        self, lattice: Lattice, seen: Observations, guides: Callable[[Rows], Guides], relevance_factors: Floats | float
    ) -> None:
        self._lattice, self._seen, self._guides_at = lattice, seen, guides
        self._guides = own = guides(seen.rows)
        self._gaps = lattice.gaps(seen.rows, seen.rows).reshape(len(lattice.knobs), -1).astype(float)
        self._linear = self._shared(own)
        self._level = (seen.costs - own.means @ own.shapes).mean()
        self._targets = seen.costs - self._level - own.means @ own.shapes
        self._values, self._slack = self._targets + 0.05 * seen.bounded, 0.01 * seen.bounded
        medians, spreads = np.transpose([*[RELEVANCE] * len(lattice.knobs), AMPLITUDE, NOISE])
        medians[:-2] *= relevance_factors
        place, slope, strides = np.zeros_like(medians), np.zeros_like(medians), np.full_like(medians, 0.5)
        for _ in range(STEPS):
            self._solve(medians * np.exp(spreads * place))
            before, slope = slope, spreads * self._gradient() - place
            strides *= np.where(before * slope < 0, 0.5, 1.1)  # Shorter after each overshoot.
            place = place + np.clip(slope, -strides, strides)
            self._revise_bounds()
        self._solve(medians * np.exp(spreads * place))

    def _shared(self, guides: Guides) -> Floats:
        return np.asarray(LEVEL_VARIANCE + (guides.shapes.T * guides.variances) @ self._guides.shapes)

    def _solve(self, hyperparameters: Floats) -> None:
        self._relevance, (self._amplitude, self._noise) = hyperparameters[:-2], hyperparameters[-2:]
        self._smooth = self._amplitude * np.exp(-self._relevance @ self._gaps).reshape(self._linear.shape)
        self._precision = np.linalg.inv(self._smooth + self._linear + np.diag(self._noise + self._slack))
        self._weights = self._precision @ self._values

    def _gradient(self) -> Floats:
        """Of the log likelihood, by the logarithm of each hyperparameter."""
        pull = (np.outer(self._weights, self._weights) - self._precision) / 2
        weighted = (pull * self._smooth).ravel()
        return np.append(-self._relevance * (self._gaps @ weighted), [weighted.sum(), self._noise * pull.trace()])

    def _revise_bounds(self) -> None:
        at = self._seen.bounded
        own, values, slack = self._precision.diagonal()[at], self._values[at], self._slack[at]
        left_out = values - self._weights[at] / own, np.maximum(1 / own - slack, 1e-9)
        new_values, new_slack = _stand_ins(self._targets[at], *left_out)
        # Half steps, by precision: whole ones can swing when all bounds move at once.
        old, new = 1 / (slack + self._noise), 1 / (new_slack + self._noise)
        self._values[at] = (old * values + new * new_values) / (old + new)
        self._slack[at] = 2 / (old + new) - self._noise

    def skill(self) -> float:
        """The share of the costs' variance that is explained when each run is predicted from the others."""
        costs, bounded = self._seen.costs, self._seen.bounded
        left_out = self._values - self._weights / self._precision.diagonal()
        misses = (self._targets - left_out, costs - costs.mean())
        ours, plain = (np.sum(np.where(bounded, miss.clip(0), miss) ** 2) for miss in misses)
        return float(1 - ours / plain) if plain else 0.0

    def predict(self, rows: Rows) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the cost of a run at each of `rows`."""
        guides = self._guides_at(rows)
        decay = np.exp(np.tensordot(-self._relevance.astype(np.float32), self._lattice.gaps(rows, self._seen.rows), 1))
        across = self._amplitude * decay + self._shared(guides)
        mean = self._level + guides.means @ guides.shapes + across @ self._weights
        prior = self._amplitude + LEVEL_VARIANCE + guides.variances @ guides.shapes**2
        return mean, np.sqrt(np.maximum(prior - np.vecdot(across @ self._precision, across), 0) + self._noise)
