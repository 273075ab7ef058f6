"""Geometric means with their intervals. Each takes logarithms: one for each seed, or each run."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def geometric_means(logs: pd.Series[float], by: Any, *, confidence: float = 0.9) -> pd.DataFrame:
    """For each group, the `middle`, and the `low` and `high` end of Student's interval. A lone value has no ends."""
    groups = logs.groupby(by, sort=False)
    mean, margin = groups.mean(), groups.sem() * stdtrit(groups.count() - 1, (1 + confidence) / 2)
    return pd.DataFrame({"middle": mean, "low": mean - margin, "high": mean + margin}).transform(np.exp)


def geometric_mean(logs: pd.Series[float], *, confidence: float = 0.9) -> pd.Series[float]:
    return geometric_means(logs, np.zeros(len(logs)), confidence=confidence).iloc[0]
