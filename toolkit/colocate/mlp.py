"""The A+ Tuning paper's EDP model."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from toolkit.arrays import Floats
from toolkit.colocate.contention import ContentionModel
from toolkit.colocate.pairs import Example, Forecast, Pairs, columns
from toolkit.errors import TunebookError

LAYERS, PENALTY = (16, 16), 1.0  # With a smaller penalty it predicts training pairs that are left out worse.


def _inputs(pairs: Pairs) -> Floats:
    """Each job's class, input size and settings, and the frequency."""
    inputs = [pairs.frequency]
    for job, knobs in (pairs.first, pairs.second):
        inputs += [np.asarray(job.kind == kind, float) for kind in "CMIH"]
        sizes = job.input_mb, knobs.memory_gb, knobs.partitions, knobs.block_mb
        inputs += [np.asarray(knobs.cores), *(np.log1p(np.nan_to_num(np.asarray(size))) for size in sizes)]
    return np.stack(np.broadcast_arrays(*inputs), axis=-1)


class PaperMlp:
    """A multilayer perceptron for time and energy relative to the pair's default, which it takes from contention."""

    def __init__(self, examples: Sequence[Example], *, seed: int = 0) -> None:
        if not examples:
            raise TunebookError("The MLP needs recorded pairs to learn from.")
        self._default, (pairs, results, recorded) = ContentionModel(examples), columns(examples)
        predicted = np.stack(self._default.predict(pairs.untuned()))
        defaults = Forecast(*np.where(np.isnan(recorded.joules), predicted, np.stack(recorded)))
        targets = np.log(np.column_stack([results.seconds / defaults.seconds, results.joules / defaults.joules]))
        swapped = Pairs(pairs.second, pairs.first, pairs.frequency)
        network = MLPRegressor(hidden_layer_sizes=LAYERS, alpha=PENALTY, solver="lbfgs", random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._network = make_pipeline(StandardScaler(), network).fit(
                np.concatenate([_inputs(pairs), _inputs(swapped)]), np.tile(targets, (2, 1))
            )

    def predict(self, pairs: Pairs) -> Forecast:
        inputs = _inputs(pairs)
        factors = np.exp(self._network.predict(inputs.reshape(-1, inputs.shape[-1])))
        time, energy = factors.T.reshape(2, *inputs.shape[:-1])
        first, second, joules = self._default.predict(pairs.untuned())
        return Forecast(first * time, second * time, joules * energy)
