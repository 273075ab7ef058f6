"""One setting, and the values that it may take."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from toolkit.errors import InputError
from toolkit.units import KIB, MIB, quantity, with_unit

type Value = bool | int | float | str | None

MAX_LEVELS = 10_000
DEFAULT_LEVELS = 9


def as_text(value: Value) -> str:
    """A value as the engines read it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_text(text: str) -> Value:
    """The boolean or number that `text` spells, else the text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        try:
            if math.isfinite(value := number(text)):
                return value
        except ValueError:
            pass
    return text


def _plain(name: str, value: Any) -> Value:
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, bool | int | float | str | None) or (isinstance(plain, float) and math.isnan(plain)):
        raise InputError(f"The knob {name} has the value {value!r}. Use numbers, text or booleans.")
    return plain


class Knob:
    """A setting with a finite list of levels. The level None leaves the setting to the engine.

    Numbers, sizes ("512m") and durations ("30s") are ordered; other text and booleans are not.
    With `when`, the knob counts only while each named knob has the given value, or one of the given values.
    """

    def __init__(self, name: str, levels: Iterable[Any], *, when: Mapping[str, Any] | None = None) -> None:
        if isinstance(levels, str) or not isinstance(levels, Iterable):
            raise InputError(f"The knob {name} needs a list of values, not {levels!r}.")
        values = list(dict.fromkeys(_plain(name, level) for level in levels))
        if not 0 < len(values) <= MAX_LEVELS:
            raise InputError(f"The knob {name} has {len(values)} values. Give it 1 to {MAX_LEVELS:,}.")
        kinds = {(found := quantity(value)) and found[1] for value in values if value is not None}
        self.name = name
        self.kind = kinds.pop() if len(kinds) == 1 else None
        self.levels = tuple(sorted(values, key=lambda v: quantity(v) or (-math.inf,)) if self.kind else values)
        self.when = {k: list(v) if isinstance(v, list | tuple) else [v] for k, v in (when or {}).items()}

    @classmethod
    def between(
        cls,
        name: str,
        low: float | str,
        high: float | str,
        *,
        step: float | str | None = None,
        log: bool = False,
        count: int | None = None,
        when: Mapping[str, Any] | None = None,
    ) -> Self:
        """Levels from `low` to `high`: one every `step`, or `count` in all. On a log scale they double by default."""
        given = [low, high] if step is None else [low, high, step]
        found = [amount for amount in map(quantity, given) if amount and math.isfinite(amount[0])]
        if len(found) < len(given) or len({kind for _, kind in found}) > 1:
            raise InputError(f"The knob {name} needs all numbers, all sizes or all durations, not {given}.")
        (start, kind), (stop, _) = found[:2]
        if start >= stop or (log and start <= 0):
            raise InputError(f"The knob {name} needs low < high, and low > 0 on a log scale.")
        if step is not None:
            if log or count or found[2][0] <= 0:
                raise InputError(f"The knob {name} needs a positive step, with neither log nor count.")
            count = math.floor((stop - start) / found[2][0] + 1e-9) + 1
            stop = start + (count - 1) * found[2][0]
        elif count is None:
            count = max(2, round(math.log2(stop / start)) + 1) if log else DEFAULT_LEVELS
        if not 0 < count <= MAX_LEVELS:
            raise InputError(f"The knob {name} has {count:,} values. Give it 1 to {MAX_LEVELS:,}.")
        amounts = (np.geomspace(start, stop, count) if log else np.linspace(start, stop, count)).tolist()
        if kind == "number":
            whole = all(isinstance(end, int) for end in given)
            return cls(name, [round(a) if whole else float(f"{a:.10g}") for a in amounts], when=when)
        grains = (MIB, KIB, 1) if kind == "size" else (1, 0.001)
        grain = next((g for g in grains if all(amount % g == 0 for amount, _ in found)), grains[-1])
        return cls(name, [with_unit(round(a / grain) * grain, kind) for a in amounts], when=when)

    def match(self, value: Any) -> Value:
        """The level that means `value` ("4g" for "4096M", True for "true"), else `value` itself."""
        plain = _plain(self.name, value)
        spelled = from_text(plain) if isinstance(plain, str) else plain
        for level in self.levels:
            if level in (plain, spelled) or (quantity(level) and quantity(level) == quantity(spelled)):
                return level
        return spelled if self.kind == "number" else plain

    def nearest(self, value: Any) -> Value:
        """The level closest to `value`. For an unordered knob that lacks it, the first level."""
        matched = self.match(value)
        wanted = quantity(matched)
        gaps = {level: abs(found[0] - wanted[0]) for level in self.levels if wanted and (found := quantity(level))}
        return matched if matched in self.levels else min(gaps, key=gaps.__getitem__, default=self.levels[0])

    def __repr__(self) -> str:
        return f"Knob({self.name!r}, {list(self.levels)}{f', when={self.when}' if self.when else ''})"
