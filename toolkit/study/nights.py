"""A study of real runs, one a night."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from toolkit.classify.advice import advise
from toolkit.engines.base import Engine
from toolkit.engines.live import FREQUENCY
from toolkit.engines.memory import MemoryGuard
from toolkit.engines.run import Run
from toolkit.errors import TunebookError
from toolkit.nodes.foreground import Foreground
from toolkit.search.careful import Careful, Night
from toolkit.space import Config, Space
from toolkit.study.history import shared_part
from toolkit.study.loop import show_settings
from toolkit.study.objective import Objective
from toolkit.study.planning import make_plan, require_knobs
from toolkit.study.records import Plan, Record, Verdict
from toolkit.study.runner import Say, fill
from toolkit.study.store import Study

METHOD = "careful"
_BAD = ("failed", "missed deadline")


def _value(objective: Objective, run: Run | None) -> float | None:
    with suppress(TunebookError):
        return objective.value(run) if run and run.status == "succeeded" else None
    return None


def careful_search(space: Space, plan: Plan, records: Sequence[Record], objective: Objective, seed: int = 0) -> Careful:
    """A night that left no result counts as failed if its settings were new, and else not at all."""
    nights: list[Night] = []
    for record in records:
        config, run, value = plan.start | record.changes, record.run, _value(objective, record.run)
        if run and value and record.outcome == "succeeded":
            nights.append(
                Night(config, value, run.input_records, advise(run, config, for_cost=objective.name == "cost"))
            )
        elif record.outcome in _BAD or not (run or any(night.config == config for night in nights)):
            nights.append(Night(config, None))
    guard = MemoryGuard(plan.start, [r.run for r in records if r.run and r.run.status == "succeeded"])
    return Careful(space, plan.start, nights, allows=guard.allows, history=plan.tables, seed=seed)


class Nights:
    def __init__(self, study: Study, engine: Engine, say: Say) -> None:
        self.study, self.engine, self.say, self.objective = study, engine, say, study.header.objective

    def _baseline(self) -> Run | None:
        return next((r.run for r in self.study.records if not r.changes and _value(self.objective, r.run)), None)

    def _search(self) -> Careful:
        assert self.study.plan
        return careful_search(self.study.space, self.study.plan, self.study.records, self.objective)

    def choose(self, space: Space | None, history: Sequence[pd.DataFrame]) -> Config:
        """Tonight's changes. There are none until the job has once succeeded with its own settings."""
        if not (baseline := self._baseline()):
            return {}
        if not (plan := self.study.plan):
            plan = make_plan(self.engine, space, baseline, METHOD)
            plan.left_out |= {FREQUENCY: "it would slow all else on the machines"} if FREQUENCY in plan.start else {}
            plan.history = list(filter(None, (shared_part(table, plan.start) for table in history)))
            self.study.save_plan(plan)
        require_knobs(self.study.left_out, plan.start)
        changes = plan.changes(self._search().choose())
        return {} if changes and self.engine.refusal(changes) else changes

    def run(self, changes: Config, foreground: Foreground) -> None:
        baseline, number = self._baseline(), len(self.study.records)
        self.say(f"run {number + 1}, with {show_settings(changes) or 'its own settings'}")
        record = self.study.begin("trial", number, 0, changes)
        launch = replace(self.study.launch(record), folder=None, foreground=foreground)
        run = fill(record, self.engine, launch, is_first=not baseline)
        record.outcome, record.reason = run.status, run.reason
        if run.fault:
            run.status, record.outcome, record.reason = "failed", "interrupted", run.fault
        elif run.status == "succeeded" and changes and self.objective.is_late(run):
            record.outcome, record.reason = "missed deadline", "It missed the deadline."
        self.study.end(record)
        self._sum_up(record, run)

    def _sum_up(self, record: Record, run: Run) -> None:
        if record.outcome != "succeeded":
            self.say(
                f"{record.reason}"
                + " The next run goes back to the last good settings." * bool(record.changes and not run.fault)
            )
        elif not _value(self.objective, run):
            self.say(f"nothing was learned: this run has no {self.objective.title}.")
        if plan := self.study.plan:
            config, gain = self._search().best
            settings = plan.changes(config)
            summary = (
                f"The best settings so far save {gain:.0%} of the {self.objective.title}: modelled, not confirmed."
            )
            summary = summary if settings else "The job's own settings are the best so far."
            self.study.save_verdict(Verdict(kind="not confirmed", summary=summary, gain=gain, settings=settings))
            self.say(summary)
