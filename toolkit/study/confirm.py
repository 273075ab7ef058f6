"""Proves a gain on fresh runs. The best of many noisy trials looks better than it is."""

import math
from collections.abc import Sequence
from statistics import geometric_mean

import pandas as pd

from toolkit import intervals
from toolkit.space import Config
from toolkit.study.records import Record, Verdict
from toolkit.study.runner import Runner

_CANDIDATES = 3


def gain_interval(baseline: Sequence[float], winner: Sequence[float]) -> tuple[float, float, float]:
    """The share saved, and the ends of its 95% interval: a paired t interval on the logarithms."""
    logs = pd.Series([math.log(new / old) for old, new in zip(baseline, winner, strict=True)])
    middle, low, high = intervals.geometric_mean(logs, confidence=0.95)
    return 1 - middle, 1 - high, 1 - low


def candidates(runner: Runner) -> list[tuple[Record, Config]]:
    """The trials that may win, best first, with their settings. No run of theirs has ever gone wrong."""
    study, objective = runner.study, runner.objective
    assert study.plan
    space, start = study.space, study.plan.start
    records = [record for record in study.records if record.changes and record.outcome != "interrupted"]
    barred = {space.key(start | record.changes) for record in records if record.outcome != "succeeded"}
    barred.add(space.key(start))
    bar = math.inf if objective.is_late(runner.baseline) else objective.value(runner.baseline)
    valued = [
        (objective.value(record.run), record)
        for record in records
        if record.run and record.role == "trial" and space.key(start | record.changes) not in barred
    ]
    return [
        (record, study.plan.changes(space.active(start | record.changes)))
        for value, record in sorted(valued, key=lambda pair: pair[0])
        if value < bar
    ]


def _duel(runner: Runner, trial: int, settings: Config, pairs: int) -> tuple[list[float], list[float]] | None:
    """Runs in the order ABBAAB..., so that steady drift favours neither. None if a run of the winner goes wrong."""
    runner.say(f"Confirming trial {trial} against the baseline, on {pairs} fresh runs of each.")
    values: tuple[list[float], list[float]] = [], []
    for repeat in range(2 * pairs):
        is_winner = repeat % 4 in (1, 2)
        record = runner.run("confirm", trial, settings if is_winner else {}, repeat=repeat)
        if not record.run or (is_winner and record.outcome != "succeeded"):
            runner.say(f"Trial {trial} cannot win ({record.outcome}): {record.reason}")
            return None
        values[is_winner].append(value := runner.objective.value(record.run))
        side = "winner" if is_winner else "baseline"
        runner.say(f"  {repeat + 1:>2}/{2 * pairs}  {side:<8}  {runner.objective.show(value)}")
    return values


def _compare(runner: Runner, trial: int, settings: Config, old: list[float], new: list[float]) -> Verdict:
    objective = runner.objective
    gain, low, high = gain_interval(old, new)
    before, after = (objective.show(geometric_mean(values)) for values in (old, new))
    evidence = f"(95% interval {low:.0%} to {high:.0%}): {before} to {after}, on {len(old)} interleaved pairs of runs."
    verdict = Verdict(kind="gain", summary="", trial=trial, gain=gain, low=low, high=high, settings=settings)
    if low > 0:
        verdict.summary = f"Confirmed gain: {gain:.0%} less {objective.title} {evidence}"
    elif objective.is_late(runner.baseline):
        verdict.kind = "deadline met"
        verdict.summary = (
            f"Deadline met, which the baseline misses. The saving in {objective.title} is {gain:.0%} {evidence}"
        )
    else:
        verdict.kind, verdict.settings = "no significant gain", {}
        verdict.summary = f"No significant gain. The saving of the best trial is {gain:+.0%} {evidence}"
    return verdict


def confirm(runner: Runner, pairs: int) -> Verdict:
    """Only a winner that goes wrong gives way to the next: trying until one passes would prove nothing."""
    objective, tried = runner.objective, 0
    while tried < _CANDIDATES and (ranked := candidates(runner)):
        record, settings = ranked[0]
        if not runner.engine.live and record.run:
            old, new = objective.value(runner.baseline), objective.value(record.run)
            summary = (
                f"Best replayed trial: {1 - new / old:.0%} less {objective.title}, {objective.show(old)} to"
                f" {objective.show(new)}. Not confirmed: a replay has no fresh runs."
            )
            return Verdict(
                kind="not confirmed", summary=summary, trial=record.trial, gain=1 - new / old, settings=settings
            )
        if values := _duel(runner, record.trial, settings, pairs):
            return _compare(runner, record.trial, settings, *values)
        tried += 1
    why = "No trial met the deadline." if objective.is_late(runner.baseline) else "No trial beat the baseline."
    why = "The best trials went wrong when they ran again." if tried else why
    return Verdict(kind="no significant gain", summary=f"No significant gain. {why}")
