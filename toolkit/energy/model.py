"""Watts from CPU use, for a machine with no meter."""

from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from toolkit.arrays import Floats
from toolkit.energy.meter import Energy, Meter
from toolkit.energy.published import WATTS_PER_VCPU, processor_family
from toolkit.errors import InputError, unknown
from toolkit.nodes import local
from toolkit.nodes.usage import Usage

MIN_READINGS, MIN_CPU_RANGE = 5, 0.3


class PowerModel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """watts = idle + (full - idle) * curve(cpu) * frequency ** exponent

    `cpu` is the busy share of the cores, and `frequency` the share of the highest. The curve rises from 0 to 1:
    straight where `bend` is 0, and ever sooner as that grows, as it does with turbo and hyper-threads.
    """

    idle_watts: float
    full_watts: float
    basis: str
    bend: float = 0
    exponent: float = 1

    def __post_init__(self) -> None:
        if not 0 <= self.idle_watts <= self.full_watts or not self.full_watts:
            raise InputError("A power model needs 0 <= idle_watts <= full_watts.")

    def watts(self, cpu: ArrayLike, frequency: ArrayLike = 1.0) -> Floats:
        cpu = np.asarray(cpu, float)
        curve = np.expm1(-self.bend * cpu.clip(0, 1)) / np.expm1(-self.bend) if self.bend else cpu
        return np.asarray(
            self.idle_watts
            + (self.full_watts - self.idle_watts) * curve * np.asarray(frequency, float) ** self.exponent
        )

    @classmethod
    def published(cls, family: str | None = None, vcpus: int | None = None) -> Self:
        """By default for this machine's processor, and the cores that this process may use."""
        family, listed = (family, True) if family else processor_family(local.processor())
        return cls.for_family(family, listed, vcpus or local.cores())

    @classmethod
    def for_family(cls, family: str, listed: bool, vcpus: int) -> Self:
        if family not in WATTS_PER_VCPU:
            raise unknown("processor family", family, WATTS_PER_VCPU)
        idle, full = (watts * vcpus for watts in WATTS_PER_VCPU[family])
        return cls(idle, full, f"the published watts of {family}" + ("" if listed else ", not of this processor"))

    @classmethod
    def fit(cls, cpu: ArrayLike, watts: ArrayLike, frequency: ArrayLike = 1.0) -> PowerModel:
        """To measured watts, by their relative error, with little heed to outliers."""
        from scipy.optimize import least_squares

        cpu, watts = np.asarray(cpu, float), np.asarray(watts, float)
        if cpu.shape != watts.shape or not np.all((cpu >= 0) & (cpu <= 1) & (watts > 0)):
            raise InputError("Calibration takes one CPU use from 0 to 1 for each reading of positive watts.")
        if cpu.size < MIN_READINGS or np.ptp(cpu) < MIN_CPU_RANGE:
            raise InputError(f"Calibration needs {MIN_READINGS} readings or more, from both light and heavy CPU use.")

        def model(x: Floats) -> PowerModel:
            idle, rise, bend, exponent = x.tolist()
            return cls(idle, idle + rise, f"a calibration on {watts.size:,} readings", bend, exponent)

        def misses(x: Floats) -> Floats:
            return np.asarray(np.log(model(x).watts(cpu, frequency) / watts))

        first, bounds = [watts.min(), np.ptp(watts) + 1, 1, 1], ([1e-6, 0, -3, 0], [np.inf, np.inf, 30, 4])
        return model(least_squares(misses, first, bounds=bounds, loss="soft_l1", f_scale=0.03, x_scale=first).x)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=cls)
        except ValueError as error:
            raise InputError(f"{path} is not a power model from `tunebook calibrate`: {error}") from None

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")


class ModelMeter(Meter):
    """The machine as if the job ran on it alone: other programs' CPU use is not counted."""

    source = "modelled"

    def __init__(self, model: PowerModel | None = None) -> None:
        self.model = model = model or PowerModel.published()
        self.by = f"CPU use and {model.basis} ({model.idle_watts:.3g} to {model.full_watts:.3g} W)"

    def read(self, usage: Usage) -> Energy:
        return self.energy(self.model.watts(usage.cpu, usage.frequency).tolist(), usage.seconds, self.model.idle_watts)
