"""A space in numbers: a configuration is a row of level numbers, one for each knob."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from toolkit.knob import Value
from toolkit.space import Config, Space

type Rows = NDArray[np.int64]

UNORDERED_GAP = 0.7


class Lattice:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.knobs = list(space.knobs.values())
        self.sizes = np.array([len(knob.levels) for knob in self.knobs], np.int64)
        self._numbers = [{level: i for i, level in enumerate(knob.levels)} for knob in self.knobs]
        self.listed = None if (listed := space.listed) is None else self.rows(listed)

    def rows(self, configs: Iterable[Mapping[str, Value]]) -> Rows:
        """A knob that does not count is at its first level."""
        keys = map(self.space.key, configs)
        numbers = [[levels.get(value, 0) for levels, value in zip(self._numbers, key, strict=True)] for key in keys]
        return np.array(numbers, np.int64).reshape(-1, len(self.knobs))

    def config(self, row: Iterable[int]) -> Config:
        return {knob.name: knob.levels[number] for knob, number in zip(self.knobs, row, strict=True)}

    def settled(self, rows: Rows) -> Rows:
        """`rows` with each knob that does not count at its first level."""
        return self.rows(map(self.config, rows.tolist())) if self.space.conditional else rows

    def gaps(self, rows: Rows, others: Rows) -> NDArray[np.float32]:
        """For each knob, row and other row, how far apart they are: from 0 to 1."""
        gaps = np.abs(rows.T.astype(np.float32)[:, :, None] - others.T.astype(np.float32)[:, None, :])
        for knob, gap in zip(self.knobs, gaps, strict=True):
            if knob.kind and len(knob.levels) > 2:
                # The square suits smooth effects, and the plain distance suits cliffs. Jobs have both.
                gap /= len(knob.levels) - 1
                gap *= (1 + gap) / 2
            else:
                np.minimum(gap, UNORDERED_GAP, out=gap)
        return gaps

    def nearest(self, row: Rows) -> Rows:
        """The closest row that the space lists, if it lists any."""
        if self.listed is None:
            return row
        return np.asarray(self.listed[self.gaps(self.listed, row[None]).sum(axis=0).argmin()])
