"""What the A+ Tuning paper compares itself with, replayed on a recorded pair."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from toolkit.colocate.leo import estimate
from toolkit.colocate.pairs import EdpModel, Pairs
from toolkit.colocate.planner import ranking
from toolkit.colocate.recording import application_settings, fair_share, hardware_settings
from toolkit.colocate.setting import DEFAULT, PairSetting
from toolkit.colocate.solo import Cost
from toolkit.colocate.tables import PairTable
from toolkit.search.tuner import Tuner

APART = "one after the other"
BESTCONFIG_TRIALS = 9  # The default, and one round.


def choice(model: EdpModel, table: PairTable) -> PairSetting:
    """Among the recorded settings. The model sees the two profiles, and none of the table's pairs."""
    settings = list(table.results)
    return settings[ranking(model, Pairs.of([table.solos], settings)).argmin()]


def leo(table: PairTable, job: int, known: Sequence[PairTable], seen: int) -> Cost:
    """Its pick of cores and memory, from the default run and one more. The known jobs ran at all of them."""
    grid, own = hardware_settings(table.known[job]), table.alone[job]
    others = [runs for other in known for runs in other.alone if runs is not own and runs.keys() >= set(grid)]
    figures = np.array(
        [[(1 / runs[s].seconds, runs[s].joules / runs[s].seconds) for s in grid] for runs in [*others, own]]
    )
    figures[-1, ~np.isin(range(len(grid)), [0, seen])] = np.nan
    speed, watts = (estimate(figures[..., kind], reference=0) for kind in (0, 1))
    return own[grid[np.argmin(watts / speed**2)]]


def best_config(table: PairTable, job: int) -> Cost:
    """Its fastest partitions and block size."""
    grid, own = application_settings(table.known[job]), table.alone[job]
    costs = {(setting.partitions or 0, setting.block_mb or 0): own[setting] for setting in grid}
    partitions, blocks = (sorted(set(levels)) for levels in zip(*costs, strict=True))
    tuner = Tuner({"partitions": partitions, "block": blocks}, start={"partitions": 0, "block": 0}, method="bestconfig")
    tried = []
    for _ in range(BESTCONFIG_TRIALS):
        trial = tuner.ask()
        tried.append(costs[int(trial.config["partitions"] or 0), int(trial.config["block"] or 0)])
        tuner.tell(trial, tried[-1].seconds)
    return min(tried, key=lambda cost: cost.seconds)


def baseline_edps(table: PairTable, known: Sequence[PairTable]) -> pd.Series[float]:
    """A baseline that draws at random gets the mean of all its draws."""
    edp = {setting: result.cost.edp for setting, result in table.results.items()}
    picks = [
        [leo(table, job, known, seen) for seen in range(1, len(hardware_settings(table.known[job])))] for job in (0, 1)
    ]
    found = {
        "CL_Random": np.mean(list(edp.values())),
        "CL_Default": edp[DEFAULT],
        "CL_Fairshare": edp[fair_share(table.known)],
        "LEO": np.mean([(first + second).edp for first, second in product(*picks)]),
        APART: table.apart.edp,
    }
    if table.about.use == "test":  # Only those have the runs for it.
        found["BestConfig"] = (best_config(table, 0) + best_config(table, 1)).edp
    return pd.Series(found)


def compare(model: EdpModel, table: PairTable, known: Sequence[PairTable]) -> pd.DataFrame:
    """Each baseline's EDP over that of the model's choice, as the product of two parts.

    `co-location` is one after the other over the default pair, for a baseline that does not share.
    `tuning` is the rest.
    """
    edps = baseline_edps(table, known)
    whole = edps / table.results[choice(model, table)].cost.edp
    sharing = np.where(edps.index.str.startswith("CL_"), 1, edps[APART] / edps["CL_Default"])
    return pd.DataFrame({"whole": whole, "co-location": sharing, "tuning": whole / sharing})


def compare_all(model: EdpModel, tables: Sequence[PairTable], known: Sequence[PairTable]) -> pd.DataFrame:
    """The geometric means of `compare`."""
    each = pd.concat(compare(model, table, known) for table in tables)
    return each.groupby(level=0, sort=False).prod() ** (1 / len(tables))
