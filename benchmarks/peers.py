"""Optuna's samplers, set up as the strongest peers: five random trials, the logarithm of the value, and caps.

The GP needs torch, so the benchmarks that use this run in the environment of benchmarks/environment.yml.
"""

from collections.abc import Sequence
from copy import copy

import torch  # noqa: F401 (without it, the GP would fail only after its first five trials)
from optuna.trial import FrozenTrial, TrialState

from toolkit import Space
from toolkit.search.foreign import ForeignSampler


class CappedPeer(ForeignSampler):
    """Stops a run at 1.2 times the best, and takes it to have needed a fifth more."""

    def cap(self, past: Sequence[FrozenTrial]) -> float | None:
        return min((1.2 * trial.value for trial in past if trial.state == TrialState.COMPLETE), default=None)

    def _catch_up(self, past: Sequence[FrozenTrial]) -> None:
        trials = [copy(trial) for trial in past]
        for trial in trials:
            if trial.state == TrialState.PRUNED:
                trial.value *= 1.2
        super()._catch_up(trials)


def peer(sampler: type, space: Space, *, seed: int, capped: bool) -> ForeignSampler:
    wrapper = CappedPeer if capped else ForeignSampler
    return wrapper(space=space, seed=seed, sampler=sampler(seed=seed, n_startup_trials=5))
