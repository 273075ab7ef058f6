"""Ask for a configuration, run it, and tell the result."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import optuna
import pandas as pd
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from toolkit.classify.advice import Advice
from toolkit.errors import InputError, unknown
from toolkit.search import baselines
from toolkit.search.bayes import BayesSampler
from toolkit.search.foreign import ForeignSampler, TpeSampler
from toolkit.search.gunther import GuntherSampler
from toolkit.search.sampler import RandomSampler, SpaceSampler
from toolkit.space import Config, Space

METHODS: dict[str, type[SpaceSampler]] = {
    "bayes": BayesSampler,
    "gunther": GuntherSampler,
    "random": RandomSampler,
    "tpe": TpeSampler,
    "ga": baselines.TraditionalGa,
    "pso": baselines.ParticleSwarm,
    "rrs": baselines.RecursiveRandomSearch,
    "annealing": baselines.Annealing,
    "nelder-mead": baselines.NelderMead,
    "powell": baselines.Powell,
    "bestconfig": baselines.BestConfig,
}
DEFAULT_METHOD = "bayes"

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class Trial:
    number: int
    config: Config
    cap: float | None = None  # The value past which to stop the run.


def check_seed(seed: int) -> int:
    if seed < 0:
        raise InputError(f"The seed must not be negative: {seed}.")
    return seed


def check_history(history: Iterable[pd.DataFrame]) -> list[pd.DataFrame]:
    tables = list(history)
    if not all(isinstance(runs, pd.DataFrame) and "value" in runs for runs in tables):
        raise InputError("`history` is a list of DataFrames, each with a column named 'value'.")
    for column in (runs[name] for runs in tables for name in ("value", "at_least") if name in runs):
        if not pd.to_numeric(column.dropna(), errors="coerce").between(0, math.inf, inclusive="neither").all():
            raise InputError("A value in `history` is not a positive number. Use NaN for a failed run.")
    return tables


def method_name(method: str | BaseSampler | None) -> str:
    if isinstance(method, BaseSampler):
        return type(method).__name__
    if method is not None and method not in METHODS:
        raise unknown("method", method, METHODS)
    return method or DEFAULT_METHOD


def _sampler(method: str | BaseSampler | None, space: Space, seed: int) -> SpaceSampler:
    if isinstance(method, SpaceSampler):
        method.space = space
        return method
    if isinstance(method, BaseSampler):
        return ForeignSampler(space=space, seed=seed, sampler=method)
    return METHODS[method_name(method)](space=space, seed=seed)


class Tuner:
    """Searches `space` for the lowest value.

    `start` runs first. `history` holds the runs of related jobs, each a DataFrame of knob columns and "value".
    `method` is a name in METHODS, or any Optuna sampler. With `storage`, the search goes on from its trials.
    """

    def __init__(
        self,
        space: Space | Mapping[str, Any],
        *,
        start: Mapping[str, Any] | None = None,
        history: Iterable[pd.DataFrame] | None = None,
        method: str | BaseSampler | None = None,
        seed: int = 0,
        storage: BaseStorage | None = None,
    ) -> None:
        space, first = (space if isinstance(space, Space) else Space(space)).including(start or {})
        if start and (missing := space.active(first).keys() - first.keys()):
            raise InputError(f"The start gives no value for {', '.join(sorted(missing))}.")
        self._sampler = _sampler(method, space, check_seed(seed))
        openings = [first] * bool(start) + self._sampler.warm_up(
            check_history(() if history is None else history), first
        )
        self.study = optuna.create_study(
            study_name="search", storage=storage, sampler=self._sampler, direction="minimize", load_if_exists=True
        )
        trials = self.study.get_trials(deepcopy=False)
        self._resumed = [trial._trial_id for trial in trials if trial.state == TrialState.RUNNING]
        self._open: dict[int, optuna.Trial] = {}
        if not trials:
            for config in {space.key(config): config for config in openings}.values():
                self.study.enqueue_trial(config)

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
    def converged(self) -> bool:
        """Whether more trials are expected to gain little. Only the default method can tell."""
        return not self._resumed and self._sampler.converged(self.study.get_trials(deepcopy=False))

    @property
    def best(self) -> tuple[Config, float] | None:
        """The configuration with the lowest value, and that value."""
        # Optuna's own would copy the whole trial, at every step of a search.
        done = self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        best = min(done, key=lambda trial: trial.values, default=None)
        return (self.space.active(best.params), best.values[0]) if best else None

    def ask(self) -> Trial:
        handle = optuna.Trial(self.study, self._resumed.pop(0)) if self._resumed else self.study.ask()
        genes = {name: handle.suggest_categorical(name, knob.levels) for name, knob in self.space.knobs.items()}
        self._open[handle.number] = handle
        cap = self._sampler.cap(self.study.get_trials(deepcopy=False)[: handle.number])
        return Trial(handle.number, self.space.active(genes), cap)

    def tell(
        self,
        trial: Trial,
        value: float | None = None,
        *,
        status: Literal["succeeded", "failed", "capped"] = "succeeded",
        advice: Iterable[Advice] = (),
    ) -> None:
        """For a capped run, `value` is where it was stopped; the default is the trial's cap. NaN means failed.

        `advice` is what the run's log suggests. Only the default method listens to it.
        """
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
        if notes := [[knob, to, float(share)] for knob, to, share in advice if knob in self.space.knobs]:
            handle.set_user_attr("advice", notes)
        self.study.tell(handle, value if status == "succeeded" else None, state=states[status])
