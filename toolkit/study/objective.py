"""What a study minimises."""

import math

from msgspec import Struct

from toolkit.engines.run import Run
from toolkit.errors import InputError, TunebookError, unknown
from toolkit.units import show_seconds

GB_PER_CORE = 8  # With no prices, this much memory counts as one core.
CAP_FACTOR = 1.5
DELAY_POWERS = {"energy": 0, "edp": 1, "ed2p": 2}  # The total energy times the time to this power.
NAMES = ("time", "cost", *DELAY_POWERS)
_ENERGY_TERMS = {"energy": ("energy", "J"), "edp": ("EDP", "J s"), "ed2p": ("ED2P", "J s²")}
NO_ENERGY = "This run has no energy: its log is missing, or it was recorded with none."


class Objective(Struct, frozen=True):
    name: str = "time"
    deadline_seconds: float | None = None
    core_price: float | None = None  # For one hour.
    gb_price: float | None = None
    meter: str | None = None  # Where its energy comes from, if it has any. A study resumes only with the same.

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise unknown("objective", self.name, NAMES)
        prices = [price for price in (self.core_price, self.gb_price) if price is not None]
        if prices and self.name != "cost":
            raise InputError("Prices count only with the objective 'cost'.")
        if prices and (len(prices) < 2 or min(prices) < 0 or not 0 < sum(prices) < math.inf):
            raise InputError("Give both the core price and the GB price. One of them may be 0.")

    @property
    def metered(self) -> bool:
        return self.name in DELAY_POWERS

    @property
    def title(self) -> str:
        """Such as "time" or "modelled EDP"."""
        return f"{self.source.split()[0]} {_ENERGY_TERMS[self.name][0]}" if self.metered else self.name

    @property
    def label(self) -> str:
        if self.name == "time":
            return "time (s)"
        if self.metered:
            return f"{self.title} ({_ENERGY_TERMS[self.name][1]})"
        return "cost (core-seconds)" if self.core_price is None else "cost (at the given prices)"

    @property
    def source(self) -> str:
        if self.meter:
            return self.meter
        return "measured" if self.name == "time" else "modelled from reserved cores and memory, and measured time"

    def value(self, run: Run) -> float:
        if self.name == "time" and run.seconds is not None:
            return run.seconds
        if self.metered:
            if run.energy and self.meter not in (None, run.energy.origin):
                raise TunebookError("The job ran somewhere else than its command says. Name its master in the command.")
            if value := run.energy and run.energy.delay_product(run.seconds or 0, DELAY_POWERS[self.name]):
                return value
            raise TunebookError(NO_ENERGY)
        if run.core_seconds is None or run.gb_seconds is None:
            raise TunebookError("Cost needs the cores and memory that a run held, and no log of this run gives them.")
        if self.core_price is None or self.gb_price is None:
            return run.core_seconds + run.gb_seconds / GB_PER_CORE
        return (run.core_seconds * self.core_price + run.gb_seconds * self.gb_price) / 3600

    def show(self, value: float) -> str:
        if self.name == "time":
            return show_seconds(value)
        if self.metered:
            return f"{value:,.1f} {_ENERGY_TERMS[self.name][1]}"
        return f"{value:,.1f} core-s" if self.core_price is None else f"{value:.4g}"

    def is_late(self, run: Run) -> bool:
        return self.deadline_seconds is not None and (run.seconds or 0) > self.deadline_seconds

    def cap_seconds(self, baseline: Run, methods_cap: float | None) -> float | None:
        """When a run can no longer win. A slow run can still be cheap, so cost has only its deadline."""
        if self.name == "cost":
            return self.deadline_seconds
        if self.metered:  # Even at idle watts, a run that is this long has lost.
            idle = baseline.energy.idle_watts if baseline.energy else None
            lost = methods_cap and idle and (methods_cap / idle) ** (1 / (1 + DELAY_POWERS[self.name]))
            return min(filter(None, (lost, self.deadline_seconds)), default=None)
        return methods_cap or (baseline.seconds and CAP_FACTOR * baseline.seconds)
