"""Finds the untried configurations that score highest, without scoring a whole large space."""

from collections.abc import Callable
from itertools import product

import numpy as np

from toolkit.arrays import Floats
from toolkit.search.lattice import Lattice, Rows

BATCH, ROUNDS, LEADERS = 250, 2, 4
WHOLE_UP_TO = 1000


def _mutants(parents: Rows, sizes: Rows, further_changes: float, rng: np.random.Generator) -> Rows:
    """One knob changes, and a few more by chance. A knob of many levels takes a short or a long step."""
    rows = parents[rng.integers(len(parents), size=BATCH)]
    changed = rng.random(rows.shape) < further_changes / len(sizes)
    changed[np.arange(BATCH), rng.integers(len(sizes), size=BATCH)] = True
    steps = rng.standard_normal(rows.shape) * rng.choice([0.5, 0.12], rows.shape) * sizes
    stepped = (rows + np.copysign(np.ceil(np.abs(steps)), steps).astype(np.int64)).clip(0, sizes - 1)
    any_other = (rows + rng.integers(1, np.maximum(sizes, 2), rows.shape)) % sizes
    return np.where(changed, np.where(sizes > 4, stepped, any_other), rows)


def ranked(
    lattice: Lattice, score: Callable[[Rows], Floats], *, leaders: Rows, tried: Rows, rng: np.random.Generator
) -> Rows:
    """Best first. In a large space: random rows and mutants of `leaders`, then mutants of the best of those."""
    seen = {row.tobytes() for row in tried}

    def fresh(rows: Rows) -> Rows:
        new = {key: i for i, row in enumerate(rows) if (key := row.tobytes()) not in seen}
        seen.update(new)
        return rows[list(new.values())]

    sizes, rounds = lattice.sizes, 0
    if lattice.listed is not None:
        found = fresh(lattice.listed)
        if len(found) > 3 * WHOLE_UP_TO:
            near = np.argsort(lattice.gaps(found, leaders).sum(axis=0).min(axis=1))
            found = found[np.concatenate([near[:WHOLE_UP_TO], rng.permutation(near[WHOLE_UP_TO:])[:WHOLE_UP_TO]])]
    elif lattice.space.size <= WHOLE_UP_TO:
        found = fresh(lattice.settled(np.array(list(product(*map(range, sizes))))))
    else:
        first = [rng.integers(sizes, size=(BATCH // 2, len(sizes))), _mutants(leaders, sizes, 1.5, rng)]
        found, rounds = fresh(lattice.settled(np.concatenate(first))), ROUNDS
    scores = score(found)
    for _ in range(rounds if len(found) else 0):
        more = fresh(lattice.settled(_mutants(found[np.argsort(-scores)[:LEADERS]], sizes, 0.7, rng)))
        found, scores = np.concatenate([found, more]), np.concatenate([scores, score(more)])
    return found[np.argsort(-scores)]
