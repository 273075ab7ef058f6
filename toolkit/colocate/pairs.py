"""What an EDP model takes and gives. It works on many pairs at once: each field is an array, and they broadcast."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from toolkit.arrays import Floats
from toolkit.colocate.setting import OWN, PairSetting, Setting
from toolkit.colocate.solo import Cost, Solo


def stacked[T: Struct](records: Sequence[T], trailing_axes: int = 0) -> T:
    """One record whose every field is an array of theirs. None becomes NaN."""
    columns, shape = zip(*map(astuple, records), strict=True), (-1, *[1] * trailing_axes)
    arrays = (np.array(column, None if isinstance(column[0], str) else float).reshape(shape) for column in columns)
    return type(records[0])(**dict(zip(records[0].__struct_fields__, arrays, strict=True)))


class Side(NamedTuple):
    job: Solo
    knobs: Setting


class Pairs(NamedTuple):
    first: Side
    second: Side
    frequency: Floats

    @classmethod
    def of(cls, solos: Sequence[tuple[Solo, Solo]], settings: Sequence[PairSetting]) -> Pairs:
        """Either may have one entry for all."""
        first, second = (stacked(side) for side in zip(*solos, strict=True))
        return cls(
            Side(first, stacked([setting.first for setting in settings])),
            Side(second, stacked([setting.second for setting in settings])),
            np.array([setting.frequency for setting in settings], float),
        )

    def untuned(self) -> Pairs:
        own = stacked([OWN])
        return Pairs(Side(self.first.job, own), Side(self.second.job, own), np.ones(1))


class Result(NamedTuple):
    """Of one pair, whose jobs start at the same time."""

    first_seconds: float
    second_seconds: float
    joules: float

    @property
    def cost(self) -> Cost:
        return Cost(max(self.first_seconds, self.second_seconds), self.joules)


class Forecast(NamedTuple):
    """Results, as arrays."""

    first_seconds: Floats
    second_seconds: Floats
    joules: Floats

    @property
    def seconds(self) -> Floats:
        return np.asarray(np.maximum(self.first_seconds, self.second_seconds))

    @property
    def edp(self) -> Floats:
        return self.joules * self.seconds


class Example(Struct, frozen=True, omit_defaults=True):
    """A pair that has run. With `default`, only its result relative to that counts, so machines can be pooled."""

    solos: tuple[Solo, Solo]
    setting: PairSetting
    result: Result
    default: Result | None = None
    weight: float = 1


def columns(examples: Sequence[Example]) -> tuple[Pairs, Forecast, Forecast]:
    """The examples' pairs, their results, and their defaults' results or NaN."""
    results = np.transpose([example.result for example in examples])
    defaults = np.transpose([example.default or (np.nan,) * 3 for example in examples])
    pairs = Pairs.of([example.solos for example in examples], [example.setting for example in examples])
    return pairs, Forecast(*results), Forecast(*defaults)


class EdpModel(Protocol):
    def predict(self, pairs: Pairs) -> Forecast: ...
