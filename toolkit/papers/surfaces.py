"""Gunther's Figs. 1 and 2: how a job's time depends on a few knobs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from toolkit.engines.presets import REDUCES, SORT_MB
from toolkit.intervals import geometric_means
from toolkit.papers.cases import Case
from toolkit.papers.claims import Claim, sized, tested


def surface(case: Case, knobs: Sequence[str], seconds: pd.Series[float] | None = None) -> pd.DataFrame:
    """The mean seconds at each level of `knobs`, over all levels of the others. One run would be mostly noise.

    The others' own effects are taken out first, which narrows the intervals, and evens out a sampled table.
    """
    runs = case.runs
    logs = (runs.value if seconds is None else seconds).transform(np.log)
    others = pd.get_dummies(runs.drop(columns=[*knobs, "value"]).astype(str), dtype=float)
    others -= others.mean()
    effects = np.linalg.lstsq(others.to_numpy(), (logs - logs.mean()).to_numpy())[0]
    return geometric_means(logs - others @ effects, [runs[knob] for knob in knobs]).sort_index()


def three_knobs(case: Case) -> pd.DataFrame:
    """The surface that the paper's section 4.2 searches."""
    return surface(case, [*case.slots, REDUCES])


def minima(cells: pd.DataFrame, end: str = "middle") -> int:
    """The cells whose `end` is below the mean of each neighbour. With "high", noise seldom makes one."""
    places = np.column_stack([pd.factorize(levels, sort=True)[0] for _, levels in cells.index.to_frame().items()])
    beside = np.abs(places[:, None] - places).sum(axis=2) == 1
    return int((cells[end].to_numpy() < np.where(beside, cells.middle.to_numpy(), np.inf).min(axis=1)).sum())


def _interaction(sort: Case) -> Claim:
    cells = surface(sort, sort.slots[::-1])
    rows = [row.droplevel(0) for _, row in cells.groupby(level=0)]
    bests = [row.middle.idxmin() for row in rows]
    ruled_out = [set(row.index[row.low > row.high.iloc[row.middle.argmin()]]) for row in rows]
    return tested(
        "The best number of map slots depends on the number of reduce slots (Fig. 2)",
        "it does",
        f"best map slots, from the fewest reduce slots to the most: {', '.join(map(str, bests))}",
        holds=any(best in levels for best in bests for levels in ruled_out),
        why=f"On {sort.name}. It takes one row's best to be worse in another row, with 90% intervals that do not meet.",
    )


def claims(cases: Sequence[Case]) -> list[Claim]:
    sort = cases[0]
    reduces, buffers = (surface(sort, [knob]).middle for knob in (REDUCES, SORT_MB))
    grids = [three_knobs(case) for case in cases]
    counts = pd.DataFrame([(minima(cells), minima(cells, "high")) for cells in grids])
    return [
        sized(
            "Sort takes longer with the fewest reduce tasks than with the best number (Fig. 1)",
            0.9,
            reduces.iloc[0] / reduces.min() - 1,
            how=f"On {sort.name}, with {reduces.index[0]} to {reduces.index[-1]} reduce tasks; theirs had 8 to 80.",
        ),
        sized(
            "Sort takes longer with the worst sort buffer than with the best (Fig. 1)",
            0.15,
            buffers.max() / buffers.min() - 1,
            how=f"On {sort.name}, with buffers of {buffers.index[0]} to {buffers.index[-1]} MB.",
        ),
        _interaction(sort),
        tested(
            "The surfaces over slots and reduce tasks have many local minima (section 4.2)",
            "many",
            f"{counts[0].min()} to {counts[0].max()} a surface; clear of the noise, at most {counts[1].max()}",
            holds=counts[1].median() > 1,
            why=f"It takes most of the {len(cases)} surfaces to have two cells whose 90% interval lies below all their"
            f" neighbours. Ours have up to {max(map(len, grids))} cells, so a narrow valley would not show.",
        ),
    ]
