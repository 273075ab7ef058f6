"""A queue's turns, as planned or as run, in a table and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from toolkit.colocate.pairs import Result
from toolkit.colocate.planner import Planner
from toolkit.colocate.setting import DEFAULT, PairSetting, as_config, core_count
from toolkit.colocate.solo import NOTHING, Cost, Known
from toolkit.colocate.together import Outcome
from toolkit.units import show_seconds


@dataclass(frozen=True)
class Entry:
    name: str
    known: Known | None
    may_share: bool = True

    @property
    def obstacle(self) -> str | None:
        """Why it must run alone."""
        if not self.may_share:
            return "its flag is 0"
        if not self.known:
            return "it has no profile from this machine and meter yet"
        return None if self.known.fits() else "it needs too much of the memory"


def show_gain(gain: float) -> str:
    return f"{abs(gain):.0%} {'less' if gain >= 0 else 'more'} EDP than one after the other"


def _against(cost: Cost, apart: Cost | None) -> str:
    text = f"{show_seconds(cost.seconds)} and {cost.joules:,.0f} J"
    if not apart:
        return text
    return f"{text}, {show_gain(1 - cost.edp / apart.edp)}"


@dataclass
class Turn:
    """One job, or two at once."""

    places: tuple[int, ...]
    entries: list[Entry]
    setting: PairSetting = DEFAULT
    predicted: Result | None = None
    outcome: Outcome | None = None

    @property
    def apart(self) -> Cost | None:
        """By the profiles."""
        costs = [entry.known.solo.cost for entry in self.entries if entry.known]
        return sum(costs, NOTHING) if costs else None

    def knobs(self) -> list[str]:
        """Each job's, in words."""
        texts = []
        for entry, own in zip(self.entries, (self.setting.first, self.setting.second), strict=False):
            cores, properties = (entry.known.solo.cores, entry.known.properties) if entry.known else (1, ())
            parts = [f"{core_count(own, cores)} of {cores} cores"] * (own.cores < 1)
            parts += [f"{name}={value}" for name, value in as_config(own, properties, cores).items()]
            parts += [f"{self.setting.frequency:.0%} of the frequency"] * (self.setting.frequency < 1)
            texts.append(", ".join(parts) or "its own settings")
        return texts

    def knob_lines(self) -> list[str]:
        return [f"{entry.name}: {text}" for entry, text in zip(self.entries, self.knobs(), strict=True)]

    def plan_lines(self) -> list[str]:
        first = self.entries[0]
        if len(self.entries) == 1 or not self.predicted:
            return [f"{first.name}, alone: {first.obstacle or 'no partner is worth it'}"]
        together = " + ".join(entry.name for entry in self.entries)
        return [together, *self.knob_lines(), f"predicted {_against(self.predicted.cost, self.apart)}"]

    def outcome_lines(self) -> list[str]:
        if not self.outcome:
            return []
        runs, energy = zip(self.entries, self.outcome.runs, strict=True), self.outcome.energy
        if failures := [f"{entry.name} failed: {run.reason}" for entry, run in runs if run.status != "succeeded"]:
            return failures
        if cost := self.outcome.cost:
            return [f"observed  {_against(cost, self.apart if len(self.entries) > 1 else None)}"]
        lack = (energy and energy.problem) or "Its log shows no run on this machine, so its energy is not known."
        return [f"observed  {show_seconds(self.outcome.seconds or 0)}. {lack}"]


def plan_turns(entries: Sequence[Entry], planner: Planner) -> Iterator[Turn]:
    for places in planner.turns([None if entry.obstacle else entry.known for entry in entries]):
        turn = Turn(places, [entries[place] for place in places])
        match [entry.known for entry in turn.entries]:
            case [Known() as first, Known() as second]:
                turn.setting, turn.predicted = planner.tune(first, second)
            case [Known(solo=solo)]:
                turn.predicted = Result(solo.seconds, solo.seconds, solo.joules)
        yield turn


def numbered(number: int | None, lines: Sequence[str]) -> str:
    return f"{number or '':>4}  " + "\n      ".join(lines)


@dataclass
class Schedule:
    """Predictions are modelled. Observed times are measured, and `origin` says where the energy comes from."""

    turns: list[Turn]
    origin: str
    notes: list[str] = field(default_factory=list)
    ok: bool = True  # No job has failed or been interrupted.

    def _totals(self, *, observed: bool) -> tuple[Cost, Cost] | None:
        """Of the turns that have profiles, as they run and one after the other."""
        results = ((turn.outcome if observed else turn.predicted, turn.apart) for turn in self.turns)
        both = [(result.cost, apart) for result, apart in results if result and result.cost and apart]
        return (sum((c for c, _ in both), NOTHING), sum((a for _, a in both), NOTHING)) if both else None

    def gain(self, *, observed: bool = False) -> float | None:
        """The share of the EDP that is saved, over the jobs that have profiles."""
        totals = self._totals(observed=observed)
        return totals and 1 - totals[0].edp / totals[1].edp

    @property
    def table(self) -> pd.DataFrame:
        """A row for each job. The joules are its turn's."""
        rows = []
        for number, turn in enumerate(self.turns, 1):
            predicted, outcome = turn.predicted, turn.outcome
            for place, (entry, knobs) in enumerate(zip(turn.entries, turn.knobs(), strict=True)):
                run = outcome and outcome.runs[place]
                rows.append(
                    {
                        "turn": number,
                        "job": entry.name,
                        "class": entry.known and entry.known.solo.kind,
                        "settings": knobs,
                        "predicted_seconds": predicted and predicted[place],
                        "seconds": run and run.seconds,
                        "predicted_joules": predicted and predicted.joules,
                        "joules": outcome and outcome.energy and outcome.energy.joules,
                        "source": self.origin.partition(" ")[0],
                        "status": run.status if run else "waiting",
                    }
                )
        return pd.DataFrame(rows)

    @property
    def summary(self) -> str:
        totals = {word: self._totals(observed=word == "Observed") for word in ("Predicted", "Observed")}
        gains = [f"{word}, for the jobs with profiles: {_against(*costs)}." for word, costs in totals.items() if costs]
        return "\n".join([*gains, *[f"Energy is {self.origin}."] * bool(self.turns), *self.notes])

    def __str__(self) -> str:
        turns = (numbered(i, turn.plan_lines() + turn.outcome_lines()) for i, turn in enumerate(self.turns, 1))
        return "\n".join([*turns, "", self.summary]).lstrip("\n")

    __repr__ = __str__
