"""Spreads an experiment over the cores."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from joblib import Parallel, delayed


def for_each[T](items: Iterable[T], work: Callable[..., pd.DataFrame], *arguments: Any) -> pd.DataFrame:
    """The rows of `work(item, *arguments)` for every item, in order."""
    parts: list[pd.DataFrame] = Parallel(n_jobs=-1)(delayed(work)(item, *arguments) for item in items)
    return pd.concat(parts, ignore_index=True)
