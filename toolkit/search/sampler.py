"""What every sampler over a `Space` shares, and random search."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from toolkit.errors import InputError, unknown
from toolkit.space import Config, Key, Space


class SpaceSampler(BaseSampler):
    """Proposes whole configurations that obey the space, none of them twice, to minimise a positive value.

    A proposal depends only on the seed and the trials in storage, so a resumed study goes on unchanged.
    Once the space is used up it repeats the best configuration, and `Study.optimize` ends.
    """

    def __init__(self, *, space: Space, seed: int = 0) -> None:
        self.space, self.seed = space, seed
        self._proposal: tuple[object, Config] = (None, {})

    @abstractmethod
    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        """The next configuration, with a value for every knob. None if none is left."""

    def used_up(self, trials: Sequence[FrozenTrial]) -> bool:
        tried = {self.space.key(trial.params) for trial in trials if trial.params}
        return self.space.untried(tried, np.random.default_rng(self.seed)) is None

    def _config(self, study: Study, number: int) -> Config:
        if study.direction != StudyDirection.MINIMIZE:
            raise InputError(f"{type(self).__name__} minimises: create the study with direction='minimize'.")
        past = study.get_trials(deepcopy=False)[:number]
        rng = np.random.default_rng([self.seed, number])
        config = self.propose(past, {self.space.key(trial.params) for trial in past}, rng)
        if config is not None:
            return config
        if not past:
            raise InputError("No configuration meets the constraints.")
        best = min(past, key=lambda trial: (trial.state != TrialState.COMPLETE, trial.value or 0))
        return self.space.draw(rng) | best.params

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        if param_name not in self.space.knobs:
            raise unknown("knob", param_name, self.space.knobs)
        asked, config = self._proposal
        if asked != (study.study_name, trial.number):
            config = self._config(study, trial.number)
            self._proposal = (study.study_name, trial.number), config
        return config[param_name]

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if self.used_up(study.get_trials(deepcopy=False)):
            with suppress(RuntimeError):  # Ask and tell has no loop to stop.
                study.stop()


class RandomSampler(SpaceSampler):
    """Uniform draws without replacement."""

    def propose(self, past: Sequence[FrozenTrial], tried: set[Key], rng: np.random.Generator) -> Config | None:
        return self.space.untried(tried, rng)
