"""What every sampler over a `Space` shares, and random search."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from toolkit.errors import InputError, unknown
from toolkit.space import Config, Key, Space

_PAST_WINNERS = 3


def seen_value(trial: FrozenTrial) -> float | None:
    """A finished trial's value, or a capped one's cap."""
    return trial.value if trial.state in (TrialState.COMPLETE, TrialState.PRUNED) else None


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

    def warm_up(self, history: Sequence[pd.DataFrame], start: Config) -> list[Config]:
        """Takes in the runs of related jobs, and says what to run first: here, up to three of their winners."""
        winners = []
        for runs in history:
            for row in runs.dropna(subset="value").sort_values("value").head(1).dropna(axis=1).to_dict("records"):
                knobs = self.space.knobs.items()
                winners.append({name: knob.nearest(row.get(name, start.get(name))) for name, knob in knobs})
        return [config for config in winners if self.space.allows(config)][:_PAST_WINNERS]

    def cap(self, past: Sequence[FrozenTrial]) -> float | None:
        """The value past which the next run is of no more use."""
        return None

    def converged(self, past: Sequence[FrozenTrial]) -> bool:
        return False

    def used_up(self, trials: Sequence[FrozenTrial]) -> bool:
        tried = {self.space.key(trial.params) for trial in trials if trial.params}
        return self.space.untried(tried, np.random.default_rng(self.seed)) is None

    def _config(self, study: Study, number: int) -> Config:
        if study.direction != StudyDirection.MINIMIZE:
            raise InputError(f"{type(self).__name__} minimises: create the study with direction='minimize'.")
        past = study.get_trials(deepcopy=False)[:number]
        if any((value := seen_value(trial)) is not None and not 0 < value < np.inf for trial in past):
            raise InputError(f"{type(self).__name__} needs positive values, such as times.")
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
