"""The default method."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState
from scipy.special import erfcx, ndtr

from toolkit.arrays import Floats
from toolkit.search.candidates import ranked
from toolkit.search.lattice import Lattice, Rows
from toolkit.search.priors import Prior, relatives
from toolkit.search.sampler import SpaceSampler
from toolkit.search.surrogate import Observations, Surrogate
from toolkit.space import Config, Key, Space

CAP = 1.15
MARGIN_PER_TRIAL, MAX_MARGIN = 0.003, 0.15
WORTH_A_RUN, MIN_TRIALS = 0.003, 8


def log_expected_gain(mean: Floats, spread: Floats) -> Floats:
    """Of falling below 0. Far out, the plain formula cancels to nothing, so the density is factored out."""
    z = -mean / spread
    low, high = np.clip(z, -1e4, 0), np.maximum(z, 0)
    below = np.log(1 / math.sqrt(2 * math.pi) + low * erfcx(-low / math.sqrt(2)) / 2) - low**2 / 2
    above = np.log(high * ndtr(high) + np.exp(-(high**2) / 2) / math.sqrt(2 * math.pi))
    return np.asarray(np.log(spread) + np.where(z < 0, below, above))


def _values(trials: Sequence[FrozenTrial]) -> Floats:
    return np.array([trial.value if trial.state == TrialState.COMPLETE else math.nan for trial in trials], float)


class BayesSampler(SpaceSampler):
    """Bayesian optimisation that starts from its first run.

    1. Model the logarithm of the value, with its bad tail compressed. A capped or failed run is a lower bound.
       Related jobs' shapes and the runs' advice are guides, whose weights the model learns.
    2. Run the untried configuration with the highest expected gain. With no advice, a gain counts from a growing
       margin below the best, so that the search does not polish one spot for ever.
    3. Stop a run at 1.15 times the best so far.
    4. Converge once the next run's expected gain is under 0.3% of the best value.
    """

    def __init__(self, *, space: Space, seed: int = 0) -> None:
        super().__init__(space=space, seed=seed)
        self.warm_up((), {})

    def warm_up(self, history: Sequence[pd.DataFrame], start: Config) -> list[Config]:
        self._history, self._lattice = history, Lattice(self.space)
        self._related = relatives(history, self.space, np.random.default_rng(self.seed))
        self._planned: tuple[object, Config | None, float] = (None, None, 0)
        return []

    def cap(self, past: Sequence[FrozenTrial]) -> float | None:
        best = np.nanmin(_values(past), initial=math.inf)
        return CAP * float(best) if best < math.inf else None

    def converged(self, past: Sequence[FrozenTrial]) -> bool:
        enough = sum(trial.state.is_finished() for trial in past) >= MIN_TRIALS + len(self.space.knobs) // 2
        return enough and self._plan(past)[1] < WORTH_A_RUN

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        return self._plan(past)[0] or self.space.untried(tried, rng)

    def _plan(self, past: Sequence[FrozenTrial]) -> tuple[Config | None, float]:
        """The next configuration, and its expected gain as a share of the best value."""
        if self._lattice.space is not self.space:  # A knob was taken out.
            self.warm_up(self._history, {})
        state = [(trial.state, trial.value, trial.params) for trial in past]
        if self._planned[0] != state:
            self._planned = (state, *self._choose(past, np.random.default_rng([self.seed, len(past), 1])))
        return self._planned[1:]

    def _choose(self, past: Sequence[FrozenTrial], rng: np.random.Generator) -> tuple[Config | None, float]:
        lattice, values = self._lattice, _values(past)
        if np.isnan(values).all():
            return None, math.inf
        # A run that is still under way is taken to be no better than the best, which steers the next one away from it.
        best = np.nanmin(values)
        bounds = [math.nan if t.state == TrialState.FAIL else t.intermediate_values.get(0, best) for t in past]
        tried = lattice.rows(trial.params for trial in past)
        told = [(trial.params, advice) for trial in past if (advice := trial.user_attrs.get("advice"))]
        seen, prior = Observations.of(tried, values, np.array(bounds), rng), Prior(lattice, self._related, told)
        model = Surrogate(lattice, seen, prior.guides, prior.relevance)
        margin = 0 if prior.advised else min(MARGIN_PER_TRIAL * len(past), MAX_MARGIN)

        def score(rows: Rows) -> Floats:
            mean, spread = model.predict(rows)
            return log_expected_gain(mean + margin, spread)

        for row in ranked(lattice, score, leaders=seen.rows[:3], tried=tried, rng=rng):
            if self.space.allows(config := lattice.config(row)):
                return config, float(np.exp(log_expected_gain(*model.predict(row[None]))[0]))
        return None, math.inf
