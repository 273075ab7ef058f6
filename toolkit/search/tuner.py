"""Ask for a configuration, run it, and tell the result."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import optuna
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from toolkit.errors import InputError, unknown
from toolkit.search.gunther import GuntherSampler
from toolkit.search.sampler import RandomSampler, SpaceSampler
from toolkit.space import Config, Space

if TYPE_CHECKING:
    import pandas as pd

METHODS: dict[str, type[SpaceSampler]] = {"gunther": GuntherSampler, "random": RandomSampler}
DEFAULT_METHOD = "gunther"
_PAST_WINNERS = 3

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class Trial:
    number: int
    config: Config
    cap: float | None = None  # The value past which to stop the run.


def check_method(method: str | None, seed: int) -> str:
    if seed < 0:
        raise InputError(f"The seed must not be negative: {seed}.")
    if method is not None and method not in METHODS:
        raise unknown("method", method, METHODS)
    return method or DEFAULT_METHOD


class Tuner:
    """Searches `space` for the lowest value.

    `start` runs first. Then come the winners of up to three related jobs in `history`, each a DataFrame of knob
    columns and "value". With `storage`, the search goes on from the trials that it holds.
    """

    def __init__(
        self,
        space: Space | Mapping[str, Any],
        *,
        start: Mapping[str, Any] | None = None,
        history: Iterable[pd.DataFrame] | None = None,
        method: str | None = None,
        seed: int = 0,
        storage: BaseStorage | None = None,
    ) -> None:
        space, first = (space if isinstance(space, Space) else Space(space)).including(start or {})
        if start and (missing := space.active(first).keys() - first.keys()):
            raise InputError(f"The start gives no value for {', '.join(sorted(missing))}.")
        self._sampler = METHODS[check_method(method, seed)](space=space, seed=seed)
        self.study = optuna.create_study(
            study_name="search", storage=storage, sampler=self._sampler, direction="minimize", load_if_exists=True
        )
        trials = self.study.get_trials(deepcopy=False)
        self._resumed = [trial._trial_id for trial in trials if trial.state == TrialState.RUNNING]
        self._open: dict[int, optuna.Trial] = {}
        if not trials:
            openings = [first] * bool(start) + self._past_winners(history or (), first)
            for config in {space.key(config): config for config in openings}.values():
                self.study.enqueue_trial(config)

    def _past_winners(self, history: Iterable[pd.DataFrame], start: Config) -> list[Config]:
        winners = []
        for runs in history:
            if "value" not in runs:
                raise InputError("Each table in `history` needs a column named 'value'.")
            for row in runs.dropna(subset="value").nsmallest(1, "value").dropna(axis=1).to_dict("records"):
                knobs = self.space.knobs.items()
                winners.append({name: knob.nearest(row.get(name, start.get(name))) for name, knob in knobs})
        return [config for config in winners if self.space.allows(config)][:_PAST_WINNERS]

    @property
    def space(self) -> Space:
        return self._sampler.space

    def fix(self, values: Config) -> None:
        """Takes knobs out of the search."""
        self._sampler.space = self.space.fixing(values)

    @property
    def finished(self) -> int:
        return sum(trial.state.is_finished() for trial in self.study.get_trials(deepcopy=False))

    @property
    def exhausted(self) -> bool:
        """Whether every configuration has been asked for. From then on `ask` repeats the best."""
        return not self._resumed and self._sampler.used_up(self.study.get_trials(deepcopy=False))

    @property
    def best(self) -> tuple[Config, float] | None:
        """The configuration with the lowest value, and that value."""
        if not self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
            return None
        return self.space.active(self.study.best_params), self.study.best_value

    def ask(self) -> Trial:
        handle = optuna.Trial(self.study, self._resumed.pop(0)) if self._resumed else self.study.ask()
        genes = {name: handle.suggest_categorical(name, knob.levels) for name, knob in self.space.knobs.items()}
        self._open[handle.number] = handle
        return Trial(handle.number, self.space.active(genes))

    def tell(
        self,
        trial: Trial,
        value: float | None = None,
        *,
        status: Literal["succeeded", "failed", "capped"] = "succeeded",
    ) -> None:
        """For a capped run, `value` is where it was stopped; the default is the trial's cap. NaN means failed."""
        states = {"succeeded": TrialState.COMPLETE, "failed": TrialState.FAIL, "capped": TrialState.PRUNED}
        if status not in states:
            raise unknown("status", status, states)
        if trial.number not in self._open:
            raise InputError(f"Trial {trial.number} is not waiting for a result.")
        if status == "failed" or (value is not None and math.isnan(value)):
            status, value = "failed", None
        elif (value is None and status == "succeeded") or (value is not None and not 0 < value < math.inf):
            raise InputError(f"Tell a positive value, or status='failed' or 'capped', not {value!r}.")
        handle = self._open.pop(trial.number)
        if status == "capped" and (bound := value or trial.cap):
            handle.report(bound, step=0)
        self.study.tell(handle, value if status == "succeeded" else None, state=states[status])
