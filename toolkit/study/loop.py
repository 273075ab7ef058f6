"""The tuning loop: baseline, plan, search, confirmation."""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd
from optuna.samplers import BaseSampler

from toolkit.classify.advice import advise
from toolkit.engines.live import FREQUENCY
from toolkit.files import write_whole
from toolkit.knob import as_text
from toolkit.search.tuner import Trial, Tuner
from toolkit.space import Config, Space
from toolkit.study.confirm import confirm
from toolkit.study.objective import DELAY_POWERS
from toolkit.study.planning import Budget, forecast, require_knobs, settle
from toolkit.study.records import Plan, Record, Verdict
from toolkit.study.runner import Runner
from toolkit.units import counted, show_seconds


def show_settings(settings: Config) -> str:
    return " ".join(f"{name}={as_text(value)}" for name, value in settings.items())


class Search:
    def __init__(self, runner: Runner, plan: Plan, budget: Budget, method: str | BaseSampler | None) -> None:
        self.runner, self.plan, self.start, self.budget = runner, plan, plan.start, budget
        self.study = study = runner.study
        space = Space(**plan.space, only=runner.engine.offers())
        self.tuner = Tuner(
            space, start=plan.start, history=plan.tables, method=method, seed=study.header.seed, storage=study.storage
        )
        self.may_stop = runner.engine.may_stop(runner.baseline)

    def run(self) -> None:
        self._leave_out()
        baseline = self.runner.baseline
        if self.runner.engine.live and "local" not in baseline.traits:
            if "stoppable" not in baseline.traits:
                self.runner.say("No run is cut short: tunebook cannot kill this job's application on its cluster.")
            elif baseline.queued_seconds is None:
                self.runner.say("No run is cut short, and the queue's time counts: no log shows when the job began.")
        if not self.tuner.finished:
            self.step()
        if self.runner.engine.live and self._may_go_on():
            self.runner.say(forecast(self.study, self.runner.engine, self.budget, self.tuner.finished))
        while self._may_go_on() and self._time_for_a_trial():
            self.step()
        if self.tuner.exhausted:
            self.runner.say("Every configuration in the space has been tried.")
        elif self._converged():
            self.runner.say("The search ends here: more trials are expected to gain little. --trials makes it go on.")

    def _converged(self) -> bool:
        return self.budget.until_converged and self.tuner.converged

    def _may_go_on(self) -> bool:
        within_budget = self.tuner.finished < (self.budget.trials or math.inf)
        return within_budget and not self.tuner.exhausted and not self._converged()

    def _leave_out(self) -> None:
        left_out = self.study.left_out
        require_knobs(left_out, self.start)
        for name in left_out:
            if name in self.tuner.space.knobs:
                self.runner.say(f"Left out {name}: {left_out[name]}.")
                self.tuner.fix({name: self.start[name]})

    def step(self) -> None:
        trial = self.tuner.ask()
        cap = self.runner.objective.cap_seconds(self.runner.baseline, trial.cap) if self.may_stop else None
        record = self.runner.run("trial", trial.number, self.plan.changes(trial.config), cap=cap)
        self._tell(trial, record)
        self.runner.say(self._progress(record))
        self._leave_out()

    def _tell(self, trial: Trial, record: Record) -> None:
        objective = self.runner.objective
        config = self.start | trial.config
        advice = advise(record.run, config, for_cost=objective.name == "cost") if record.run else []
        # A late run's time is worth learning from: it can lead the search, though never win.
        timed = objective.name == "time"
        if record.run and (record.outcome == "succeeded" or (timed and record.outcome == "missed deadline")):
            self.tuner.tell(trial, objective.value(record.run), advice=advice)
        elif record.run and timed and record.outcome == "capped":
            self.tuner.tell(trial, record.run.seconds, status="capped")
        else:
            self.tuner.tell(trial, status="failed", advice=advice)

    def _pace(self) -> tuple[float, float]:
        """The seconds that a trial and the confirmation are likely to take."""
        trials = [r for r in self.study.records if r.role == "trial" and r.run]
        good = [r for r in trials if r.run and r.run.status == "succeeded"]
        winner = min(good, key=lambda r: self.runner.objective.value(r.run) if r.run else math.inf)
        pair = good[0].elapsed_seconds + winner.elapsed_seconds
        pairs = self.budget.pairs_for(self.study) if self.runner.engine.live else 0
        return fmean(r.elapsed_seconds for r in trials), pairs * pair

    def _seconds_left(self) -> float:
        return (self.budget.seconds or math.inf) - self.study.spent_seconds

    def _time_for_a_trial(self) -> bool:
        return self.budget.seconds is None or sum(self._pace()) <= self._seconds_left()

    def _progress(self, record: Record) -> str:
        objective, best = self.runner.objective, self.tuner.best
        result = objective.show(objective.value(record.run)) if record.run and not record.reason else record.outcome
        line = f"trial {record.trial:>2}  {result:>9}  best {objective.show(best[1]) if best else 'none'}"
        if self.runner.engine.live and record.trial:
            each, confirmation = self._pace()
            trials_left = max(0, min(self.budget.trials or math.inf, self.tuner.space.size) - self.tuner.finished)
            left = min(trials_left * each + confirmation, max(self._seconds_left(), confirmation))
            line += f"  {self.budget.about} {show_seconds(left)} left"
        line += f"\n    {show_settings(record.changes)}" if record.changes else "  (the baseline)"
        return line + (f"\n    {record.reason}" if record.reason else "")


def _payback(runner: Runner, gain: float) -> str:
    """A run that was stopped or failed may have no value of its own. It is charged at the baseline's rate."""
    objective, baseline = runner.objective, runner.baseline
    runs = [record for record in runner.study.records if record.run]
    rate = objective.value(baseline) / (baseline.seconds or 1)
    spent = sum(
        objective.value(r.run) if r.run and r.run.status == "succeeded" else rate * r.elapsed_seconds for r in runs
    )
    untuned = [objective.value(r.run) for r in runs if r.run and r.run.status == "succeeded" and not r.changes]
    needed = math.ceil(spent / (gain * fmean(untuned)))
    took = f"{objective.show(spent)} in {len(runs)} runs"
    return f"The tuning took {took}, and pays for itself after {counted(needed, 'run')} of the job."


def _conclude(runner: Runner, verdict: Verdict) -> None:
    study, engine, baseline = runner.study, runner.engine, runner.baseline
    file = engine.settings_file(verdict.settings)
    if file and verdict.settings:
        verdict.command, verdict.settings_file = engine.command(verdict.settings), file[0]
        write_whole(study.folder / file[0], file[1])
    elif file:
        (study.folder / file[0]).unlink(missing_ok=True)  # An earlier verdict's.
    # Products of energy and time do not add up over runs.
    if engine.live and verdict.kind == "gain" and verdict.gain and not DELAY_POWERS.get(runner.objective.name):
        verdict.notes.insert(0, _payback(runner, verdict.gain))
    if share := verdict.settings.get(FREQUENCY):
        verdict.notes.append(
            f"The gain needs the cores held to {share} of their frequency. The command does not do that."
        )
    if baseline.queued_seconds is not None:
        verdict.notes.append("Time in the cluster's queue is left out.")
    if runner.objective.metered:
        verdict.notes.append(f"The energy is the total, {runner.objective.source}.")
    if baseline.output_records is None:
        verdict.notes.append("Output not verified: the job's log has no counts of records written.")
    if engine.live and baseline.settings is None:
        verdict.notes.append("Settings not verified: the job's own log could not be read from this machine.")
    study.save_verdict(verdict)


def run_study(
    runner: Runner,
    space: Space | None,
    budget: Budget,
    *,
    method: str | BaseSampler | None,
    history: Sequence[pd.DataFrame],
) -> None:
    try:
        Search(runner, settle(runner, space, history), budget, method).run()
        _conclude(runner, confirm(runner, budget.pairs_for(runner.study)))
    finally:
        runner.say_if_unfinished()
