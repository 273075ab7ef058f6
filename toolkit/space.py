"""The configurations that a search may try."""

import copy
import itertools
import math
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from toolkit.constraint import Constraint
from toolkit.errors import InputError, unknown
from toolkit.knob import Knob as Knob
from toolkit.knob import Value

type Config = dict[str, Value]
type Key = tuple[Value, ...]

_DRAWS = 100
_MAX_SCAN = 200_000


class _KnobTable(msgspec.Struct, forbid_unknown_fields=True):
    values: list[Any] | None = None
    low: int | float | str | None = None
    high: int | float | str | None = None
    step: int | float | str | None = None
    log: bool = False
    count: int | None = None
    when: dict[str, Any] = {}


class _SpaceFile(msgspec.Struct, forbid_unknown_fields=True):
    knobs: dict[str, Any]
    constraints: list[str] = []


def _knobs(name: str, spec: Any) -> Iterator[Knob]:
    if not isinstance(spec, Mapping):
        yield Knob(name, spec)
    elif spec and all(isinstance(v, Mapping | list) and k not in ("values", "when") for k, v in spec.items()):
        # TOML nests a dotted name that has no quotes.
        for part, inner in spec.items():
            yield from _knobs(f"{name}.{part}", inner)
    else:
        try:
            table = msgspec.convert(spec, _KnobTable)
        except msgspec.ValidationError as error:
            raise InputError(f"The knob {name}: {error}.") from None
        when = dict(_flat(table.when))
        if table.values is not None and table.low is table.high is None:
            yield Knob(name, table.values, when=when)
        elif table.values is None and table.low is not None and table.high is not None:
            yield Knob.between(
                name, table.low, table.high, step=table.step, log=table.log, count=table.count, when=when
            )
        else:
            raise InputError(f"The knob {name} needs either values, or low and high.")


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


class Space:
    """Knobs, and constraints between them. With `only`, just those configurations are offered.

    A knob in a mapping is a list of values, or a mapping like a knob's table in a space file.
    """

    def __init__(
        self,
        knobs: Mapping[str, Any] | Iterable[Knob],
        *,
        constraints: Sequence[str] = (),
        only: Sequence[Config] | None = None,
    ) -> None:
        if isinstance(knobs, Mapping):
            knobs = [knob for name, spec in knobs.items() for knob in _knobs(name, spec)]
        self.knobs = {knob.name: knob for knob in knobs}
        if not self.knobs:
            raise InputError("The space has no knobs.")
        for knob in self.knobs.values():
            for name, values in knob.when.items():
                if name not in self.knobs:
                    raise unknown(f"knob in the `when` of {knob.name}:", name, self.knobs)
                knob.when[name] = [self.knobs[name].match(value) for value in values]
                if not set(knob.when[name]) & set(self.knobs[name].levels):
                    raise InputError(f"The knob {knob.name} can never count: {name} is never {values}.")
        try:
            self._order = list(TopologicalSorter({k.name: k.when for k in self.knobs.values()}).static_order())
        except CycleError as error:
            raise InputError(f"These knobs wait on each other: {' -> '.join(error.args[1])}.") from None
        self.constraints = [Constraint(text, self.knobs) for text in constraints]
        self.conditional = any(knob.when for knob in self.knobs.values())
        self.fixed: Config = {}
        self._only = None if only is None else {self.key(config): config for config in only}

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a TOML space file."""
        try:
            file = msgspec.convert(tomllib.loads(Path(path).read_text("utf-8-sig")), _SpaceFile)
            if "constraints" in file.knobs:
                raise InputError("Put `constraints` above the [knobs] line.")
            return cls(file.knobs, constraints=file.constraints)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None

    def describe(self) -> dict[str, Any]:
        """Plain data from which `Space(**data)` makes the same knobs and constraints."""
        knobs = {name: {"values": list(knob.levels), "when": knob.when} for name, knob in self.knobs.items()}
        return {"knobs": knobs, "constraints": [constraint.text for constraint in self.constraints]}

    def including(self, config: Mapping[str, Any]) -> tuple[Self, Config]:
        """A space whose levels include `config`'s values, and `config` in those levels."""
        for name in config.keys() - self.knobs.keys():
            raise unknown("knob", name, self.knobs)
        matched = {name: knob.match(config[name]) for name, knob in self.knobs.items() if name in config}
        wider = copy.copy(self)
        wider.knobs = self.knobs | {
            name: Knob(name, [*self.knobs[name].levels, value], when=self.knobs[name].when)
            for name, value in matched.items()
        }
        return wider, matched

    def fixing(self, values: Config) -> Self:
        """This space less some knobs. Constraints and conditions see them at `values`."""
        smaller = copy.copy(self)
        smaller.fixed = self.fixed | values
        smaller.knobs = {name: knob for name, knob in self.knobs.items() if name not in values}
        if self._only is not None:
            kept = [config for config in self._only.values() if values.items() <= config.items()]
            smaller._only = {smaller.key(config): smaller.active(config) for config in kept}
        return smaller

    def active(self, config: Mapping[str, Value]) -> Config:
        """`config` less the knobs that do not count in it."""
        if not self.conditional:
            return {name: config.get(name) for name in self.knobs}
        live = dict(self.fixed)
        for name in self._order:
            knob = self.knobs.get(name)
            if knob and all(other in live and live[other] in values for other, values in knob.when.items()):
                live[name] = config.get(name)
        return {name: live[name] for name in self.knobs if name in live}

    def key(self, config: Mapping[str, Value]) -> Key:
        """Equal for configurations that differ only in knobs that do not count."""
        return tuple(map((self.active(config) if self.conditional else config).get, self.knobs))

    def allows(self, config: Config) -> bool:
        if self._only is not None and self.key(config) not in self._only:
            return False
        return all(rule.holds(self.fixed | self.active(config)) for rule in self.constraints)

    @property
    def listed(self) -> list[Config] | None:
        """The configurations given as `only`."""
        return None if self._only is None else list(self._only.values())

    @property
    def size(self) -> int:
        """The number of configurations, before constraints and conditions."""
        return math.prod(len(knob.levels) for knob in self.knobs.values())

    def draw(self, rng: np.random.Generator) -> Config:
        """A uniform value for every knob, whatever the constraints say."""
        return {name: knob.levels[rng.integers(len(knob.levels))] for name, knob in self.knobs.items()}

    def untried(self, tried: Collection[Key], rng: np.random.Generator) -> Config | None:
        """A random allowed configuration that is not in `tried`, or None if none is left."""
        offers = self._offers(rng)
        return next((c for c in offers if self.key(c) not in tried and self.allows(c)), None)

    def _offers(self, rng: np.random.Generator) -> Iterator[Config]:
        if (configs := self.listed) is not None:
            yield from (configs[i] for i in rng.permutation(len(configs)))
            return
        levels = [knob.levels for knob in self.knobs.values()]
        small = self.size <= _MAX_SCAN
        yield from (self.draw(rng) for _ in range(_DRAWS if small else _MAX_SCAN))
        if small:
            shuffled = [[values[i] for i in rng.permutation(len(values))] for values in levels]
            yield from (dict(zip(self.knobs, values, strict=True)) for values in itertools.product(*shuffled))

    def __repr__(self) -> str:
        return f"Space({list(self.knobs.values())})"
