"""What is believed before the runs say so: the shapes of related jobs, and the advice of earlier runs."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial

from toolkit.errors import InputError
from toolkit.knob import Knob
from toolkit.search.lattice import Floats, Lattice, Rows
from toolkit.search.surrogate import Guides, Observations, Surrogate, no_guides
from toolkit.space import Space

# The mean and variance of a guide's weight. The runs decide where in that range it lies.
HISTORY_TRUST, ADVICE_TRUST = (0.9, 0.1), (1.0, 0.4)
ONE_JOB_VARIANCE = 0.5


class Relative:
    """A related job, modelled on the knobs that it shares with ours. Its levels may differ from ours."""

    def __init__(self, runs: pd.DataFrame, knobs: Sequence[Knob], rng: np.random.Generator) -> None:
        results = runs.reindex(columns=["value", "at_least"]).apply(pd.to_numeric, errors="coerce").to_numpy(float)
        if (results <= 0).any() or np.isinf(results).any() or np.isnan(results[runs.value.notna(), 0]).any():
            raise InputError("A value in `history` is not a positive number. Use NaN for a failed run.")
        cells = {k.name: [k.match(None if pd.isna(cell) else cell) for cell in runs[k.name]] for k in knobs}
        self._lattice = Lattice(Space([Knob(knob.name, [*knob.levels, *cells[knob.name]]) for knob in knobs]))
        self._ours = {
            ours.name: np.array([both.levels.index(level) for level in ours.levels])
            for ours, both in zip(knobs, self._lattice.knobs, strict=True)
        }
        rows = self._lattice.rows(dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
        seen = Observations.of(rows, results[:, 0], results[:, 1], rng)
        self._model, self._centre = Surrogate(self._lattice, seen, no_guides, rng), seen.costs.mean()

    def shape(self, lattice: Lattice, rows: Rows) -> Floats:
        columns = {knob.name: column for knob, column in zip(lattice.knobs, rows.T, strict=True)}
        theirs = np.transpose([numbers[columns[name]] for name, numbers in self._ours.items()])
        return self._model.mean(theirs) - self._centre


def relatives(history: Sequence[pd.DataFrame], space: Space, rng: np.random.Generator) -> list[Relative]:
    shared = [(runs, [knob for name, knob in space.knobs.items() if name in runs]) for runs in history]
    return [Relative(runs, knobs, rng) for runs, knobs in shared if knobs and runs.value.notna().any()]


def advised_curves(lattice: Lattice, trials: Sequence[FrozenTrial]) -> dict[int, Floats]:
    """For each knob with advice, the cost that the advice expects at each level, averaged over the runs."""
    places = {knob.name: place for place, knob in enumerate(lattice.knobs)}
    curves: defaultdict[int, list[Floats]] = defaultdict(list)
    for trial in trials:
        of_trial: dict[int, Floats] = {}
        for name, value, share in trial.user_attrs.get("advice", ()):
            if name not in places:
                continue
            knob, place = lattice.knobs[places[name]], places[name]
            if not knob.kind and knob.match(value) not in knob.levels:
                continue
            now, wanted = knob.levels.index(trial.params[name]), knob.levels.index(knob.nearest(value))
            if now != wanted:
                levels = np.arange(len(knob.levels))
                progress = ((levels - now) / (wanted - now)).clip(-0.5, 1) if knob.kind else levels == wanted
                of_trial[place] = of_trial.get(place, 0) + np.log(1 - min(share, 0.5)) * progress
        for place, curve in of_trial.items():
            curves[place].append(curve - curve.mean())
    return {place: np.mean(alike, axis=0) for place, alike in curves.items()}


class Prior:
    def __init__(self, lattice: Lattice, related: Sequence[Relative], trials: Sequence[FrozenTrial]) -> None:
        self._lattice, self._related, self._curves = lattice, related, advised_curves(lattice, trials)

    def guides(self, rows: Rows) -> Guides:
        """The related jobs' mean shape, each one's departure from it, and each advised knob's curve."""
        found = [(curve[rows[:, place]], *ADVICE_TRUST) for place, curve in self._curves.items()]
        if shapes := [job.shape(self._lattice, rows) for job in self._related]:
            mean = np.mean(shapes, axis=0)
            found.append((mean, *HISTORY_TRUST))
            found += [(shape - mean, 0, ONE_JOB_VARIANCE / len(shapes) ** 0.5) for shape in shapes]
        return Guides(*map(np.array, zip(*found, strict=True))) if found else no_guides(rows)
