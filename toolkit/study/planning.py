"""Settles the search once the baseline has run: the knobs, their starting values, and the bill."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from toolkit.classify.gunther import gunther_class, rules_out
from toolkit.engines.base import Engine
from toolkit.engines.run import Run
from toolkit.errors import InputError, TunebookError
from toolkit.search.tuner import DEFAULT_METHOD
from toolkit.space import Space
from toolkit.study.history import shared_part
from toolkit.study.records import Plan, Record
from toolkit.study.runner import Runner
from toolkit.study.store import Study
from toolkit.units import counted, show_bytes, show_seconds

TRIALS, MOST_TRIALS, PAIRS = 20, 40, 6
_JOURNAL_BYTES_PER_RUN = 10_000


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The search ends at whichever limit comes first. `trials` counts the baseline, `seconds` the confirmation too."""

    trials: int | None
    seconds: float | None
    pairs: int | None
    until_converged: bool = False

    @classmethod
    def of(cls, method: str, *, trials: int | None, seconds: float | None, pairs: int | None) -> Self:
        """With no limit given, the default method ends by itself."""
        if trials is not None or seconds is not None:
            return cls(trials=trials, seconds=seconds, pairs=pairs)
        own_end = method == DEFAULT_METHOD
        return cls(trials=MOST_TRIALS if own_end else TRIALS, seconds=None, pairs=pairs, until_converged=own_end)

    def __post_init__(self) -> None:
        if self.trials is not None and self.trials < 2:
            raise InputError("A study needs at least 2 trials: the first is the baseline.")
        if self.pairs is not None and self.pairs < 2:
            raise InputError("A confirmation needs at least 2 pairs of runs.")

    @property
    def about(self) -> str:
        """How sure a forecast is."""
        return "at most" if self.until_converged else "about"

    def pairs_for(self, study: Study) -> int:
        """By default PAIRS, or as few as 3 where they would take over three quarters of the time."""
        each = _first_run(study).elapsed_seconds
        return self.pairs or (max(3, min(PAIRS, int(0.75 * self.seconds / (2 * each)))) if self.seconds else PAIRS)


def _first_run(study: Study) -> Record:
    return next(record for record in study.records if record.run and record.run.status == "succeeded")


def require_knobs(left_out: Mapping[str, str], knobs: Mapping[str, object]) -> None:
    if knobs.keys() <= left_out.keys():
        names = {why: [name for name in left_out if left_out[name] == why] for why in left_out.values()}
        reasons = "".join(f"\n  {', '.join(knobs)}: {why}" for why, knobs in names.items())
        raise TunebookError(f"No knob takes effect, so there is nothing to tune.{reasons}")


def _ruled_out(space: Space, baseline: Run) -> dict[str, str]:
    """The knobs that Gunther's classes say cannot matter, with those that hang on them."""
    kind = gunther_class(baseline.counters)
    measures = ", ".join(f"{name} = {m:.2f}" for name, m in (("m1", kind.m1), ("m2", kind.m2)) if m is not None)
    why = f"Gunther rules it out ({measures}); every other method searches it"
    return {name: why for name in space.knobs if rules_out(kind, name)}


def make_plan(engine: Engine, space: Space | None, baseline: Run, method: str) -> Plan:
    space = engine.fitted(space, baseline) if space else engine.default_space(baseline)
    space, start = space.including({name: engine.start_value(name, baseline) for name in space.knobs})
    left_out = {name: why for name in space.knobs if (why := engine.objection(name, baseline))}
    require_knobs(left_out, space.knobs)
    if method == "gunther" and space.knobs.keys() - (reduced := _ruled_out(space, baseline) | left_out).keys():
        left_out = reduced
    return Plan(space=space.describe(), start=start, left_out=left_out)


def settle(runner: Runner, space: Space | None, history: Sequence[pd.DataFrame] = ()) -> Plan:
    """Runs the baseline and stores the plan, unless the study holds them."""
    study, engine = runner.study, runner.engine
    runner.recover()
    for warning in engine.warnings():
        runner.say(warning)
    runner.say(f"Resuming {study.folder}." if study.plan else f"Running {engine.name} with its own settings.")
    runner.objective.value(runner.baseline)  # Raises if the job's log cannot give it.
    plan = study.plan or make_plan(engine, space, runner.baseline, study.header.method)
    past = [shared_part(table, plan.start) for table in history]
    for number in (number for number, runs in enumerate(past, 1) if not runs):
        runner.say(f"History {number} is not used: it has no run with any of this study's knobs.")
    if not study.plan or (any(past) and list(filter(None, past)) != plan.history):
        plan.history = list(filter(None, past))
        study.save_plan(plan)
    return plan


def forecast(study: Study, engine: Engine, budget: Budget, trials_done: int) -> str:
    """How long the rest will take and how much disk it needs. Raises if either is not to be had."""
    first = _first_run(study)
    each, confirmations = first.elapsed_seconds, 2 * budget.pairs_for(study)
    limits = [min(study.space.size, budget.trials or study.space.size) - trials_done]
    if budget.seconds is not None:
        left = budget.seconds - study.spent_seconds
        limits.append(int(left / each) - confirmations)
        if trials_done == 1 and limits[-1] < 1:
            raise InputError(
                f"A run takes {show_seconds(each)}, so the baseline, one trial and {confirmations} confirmation runs"
                f" need {show_seconds((2 + confirmations) * each)}. Allow more time, or fewer pairs."
            )
    trials = max(0, min(limits))
    runs = trials + confirmations
    logs = study.launch(first).folder or study.folder
    needs = {study.folder: runs * (sum(file.stat().st_size for file in logs.glob("*")) + _JOURNAL_BYTES_PER_RUN)}
    disk = f"{show_bytes(needs[study.folder])} for the study"
    if engine.keeps_output and first.run:
        output = runs * (first.run.output_bytes or 0)
        disk += (
            f" and {show_bytes(output)} for the job's outputs" if output else ", plus an output of unknown size a run"
        )
        if "local" in first.run.traits and (place := engine.output_place()):
            needs[place] = needs.get(place, 0) + output
    for place, need in needs.items():
        if need > (free := shutil.disk_usage(place).free):
            raise TunebookError(
                f"The study needs {show_bytes(need)} in {place}, which has {show_bytes(free)} free."
                " Free some disk space, or ask for fewer trials; then run the same command again."
            )
    return (
        f"Ahead: {budget.about} {counted(trials, 'trial')} and {confirmations} confirmation runs."
        f" At the baseline's pace that takes {show_seconds(runs * each)}, and needs {disk}."
    )
