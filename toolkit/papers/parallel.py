"""Spreads an experiment over the cores."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from toolkit.parallel import spread


def for_each[T](items: Iterable[T], work: Callable[..., pd.DataFrame], *arguments: Any) -> pd.DataFrame:
    """The rows of `work(item, *arguments)` for every item, in order."""
    return pd.concat(spread(lambda item: work(item, *arguments), items), ignore_index=True)
