"""The ratio of two searches' cluster times, over seeds."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def ratio_interval(gaps: pd.Series) -> np.ndarray:
    """The geometric mean and the ends of its 90% interval, from each seed's difference of logarithms."""
    return np.exp(gaps.mean() + np.array([0, -1, 1]) * stdtrit(len(gaps) - 1, 0.95) * gaps.sem())
