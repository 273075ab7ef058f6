"""Spreads work over the cores, in other processes."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from pathlib import Path

_SAFE_PATH = "PYTHONSAFEPATH"


def spread[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`."""
    from joblib import Parallel, delayed

    here, given = Path.cwd(), os.environ.get(_SAFE_PATH)

    def run(item: T) -> R:
        with chdir(here):  # A worker outlives the call that started it.
            return work(item)

    # Else a starting worker takes the user's queue.py or random.py for Python's own. Jobs must not inherit this.
    os.environ[_SAFE_PATH] = given or "1"
    try:
        results: Iterator[R] = Parallel(n_jobs=-1, return_as="generator")(map(delayed(run), items))
    finally:
        if not given:
            del os.environ[_SAFE_PATH]
    return results
