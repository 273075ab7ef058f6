"""What is believed before the runs say so: the shapes of related jobs, and the advice of earlier runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from toolkit.arrays import Floats
from toolkit.knob import Knob, Value
from toolkit.search.lattice import Lattice, Rows
from toolkit.search.surrogate import Guides, Observations, Surrogate, no_guides
from toolkit.space import Config, Space
from toolkit.units import quantity

# The mean and variance of a guide's weight. The runs decide where in that range it lies.
HISTORY_TRUST, ADVICE_TRUST = (1.0, 0.05), (1.0, 0.4)
ONE_JOB_VARIANCE, FULL_SKILL = 0.5, 0.3
# Factors on a knob's relevance. Advice leaves less to explain, and a related job has runs enough to show detail.
ADVISED, DETAILED = 0.1, 3

type Told = tuple[Config, Sequence[Any]]  # What ran, and its advice.


class Relative:
    """A related job, modelled on the knobs that it shares with ours. Its levels may differ from ours."""

    def __init__(self, runs: pd.DataFrame, knobs: Sequence[Knob], rng: np.random.Generator) -> None:
        results = runs.reindex(columns=["value", "at_least"]).apply(pd.to_numeric).to_numpy(float)
        cells = {k.name: [k.match(None if pd.isna(cell) else cell) for cell in runs[k.name]] for k in knobs}
        self._lattice = Lattice(Space([Knob(knob.name, [*knob.levels, *cells[knob.name]]) for knob in knobs]))
        self._ours = {
            ours.name: np.array([both.levels.index(level) for level in ours.levels])
            for ours, both in zip(knobs, self._lattice.knobs, strict=True)
        }
        rows = self._lattice.rows(dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
        seen = Observations.of(rows, results[:, 0], results[:, 1], rng)
        self._model, self._centre = Surrogate(self._lattice, seen, no_guides, DETAILED), seen.costs.mean()
        # Runs that cannot predict each other are noise, and say nothing of ours.
        self._trust = float(np.clip(self._model.skill() / FULL_SKILL, 0, 1))

    def shape(self, lattice: Lattice, rows: Rows) -> Floats:
        columns = {knob.name: column for knob, column in zip(lattice.knobs, rows.T, strict=True)}
        theirs = np.transpose([numbers[columns[name]] for name, numbers in self._ours.items()])
        return self._trust * (self._model.predict(theirs)[0] - self._centre)


def relatives(history: Sequence[pd.DataFrame], space: Space, rng: np.random.Generator) -> list[Relative]:
    shared = [(runs, [knob for name, knob in space.knobs.items() if name in runs]) for runs in history]
    return [Relative(runs, knobs, rng) for runs, knobs in shared if knobs and runs.value.notna().any()]


def _curve(knob: Knob, now: Value, wanted: Value, share: float) -> Floats:
    """The cost at each level. It changes evenly from `now` to `wanted`, which is rounded up, and no further."""
    places, start = np.arange(len(knob.levels)), knob.levels.index(now)
    if knob.kind and (amount := quantity(knob.match(wanted))):
        end = min(sum((quantity(level) or (-np.inf,)) < amount for level in knob.levels), len(places) - 1)
        progress = ((places - start) / (end - start)).clip(-0.5, 1) if end != start else 0 * places
    else:
        progress = np.array([level == knob.match(wanted) != now for level in knob.levels], float)
    return np.asarray(np.log(1 - min(share, 0.5)) * progress)


class Prior:
    """Advice for one knob adds up within a run, and is averaged over the runs."""

    def __init__(self, lattice: Lattice, related: Sequence[Relative], told: Sequence[Told]) -> None:
        self._lattice, self._related = lattice, related
        self._curves: dict[int, Floats] = {}
        self.relevance = np.ones(len(lattice.knobs))
        for place, knob in enumerate(lattice.knobs):
            of_runs = [(ran[knob.name], [item[1:] for item in advice if item[0] == knob.name]) for ran, advice in told]
            curves = [np.sum([_curve(knob, now, *item) for item in items], axis=0) for now, items in of_runs if items]
            if curves := [curve - curve.mean() for curve in curves if curve.any()]:
                self._curves[place] = np.mean(curves, axis=0)
            if curves or (of_runs and all(any(share == 0 for _, share in items) for _, items in of_runs)):
                self.relevance[place] = ADVISED

    @property
    def advised(self) -> bool:
        return bool(self._curves)

    def guides(self, rows: Rows) -> Guides:
        """The related jobs' mean shape, each one's departure from it, and each advised knob's curve."""
        found = [(curve[rows[:, place]], *ADVICE_TRUST) for place, curve in self._curves.items()]
        if shapes := [job.shape(self._lattice, rows) for job in self._related]:
            mean = np.mean(shapes, axis=0)
            found.append((mean, *HISTORY_TRUST))
            found += [(shape - mean, 0, ONE_JOB_VARIANCE / len(shapes) ** 0.5) for shape in shapes]
        return Guides(*map(np.array, zip(*found, strict=True))) if found else no_guides(rows)
