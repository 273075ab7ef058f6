"""`tunebook run` in replay: python benchmarks/nightly.py [FOLDER OF OTHER TABLES ...]. Exits 1 on a miss.

A night's time is modelled: the table's measured time, scaled by that night's input, with noise.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from toolkit.engines.replay import Replay, recordings
from toolkit.shipped import DATA
from toolkit.study.nights import careful_search
from toolkit.study.objective import Objective
from toolkit.study.records import Plan, Record

NIGHTS, SEEDS, SWING, FIXED_SHARE, NOISE = 30, 10, 0.3, 0.2, 0.05


def month(table: Replay, start: dict, rng: np.random.Generator) -> np.ndarray:
    """Each night's time over the untuned time, without the noise. NaN: it failed."""
    plan, records, ratios = Plan(space={}, start=start, left_out={}), [], []
    for night, size in enumerate(rng.uniform(1 - SWING, 1 + SWING, NIGHTS)):
        search = records and careful_search(table.space, plan, records, Objective(), int(rng.integers(1000)))
        run = table.run(config := search.choose() if search else start)
        ratios.append(run.seconds / table.run(start).seconds if run.status == "succeeded" else np.nan)
        scale = (FIXED_SHARE + (1 - FIXED_SHARE) * size) * rng.lognormal(0, NOISE)
        scaled = {name: (value := getattr(run, name)) and value * scale for name in ("seconds", "gb_seconds")}
        run = msgspec.structs.replace(run, **scaled, input_records=round(1e6 * size))
        changes = plan.changes(config)
        records.append(Record(launch=night, role="trial", trial=night, changes=changes, outcome=run.status, run=run))
    return np.array(ratios)


def judge(table: Replay, *, own_start: bool) -> dict:
    """A table with no defaults starts from a random working configuration. A failed night is rerun untuned."""
    working = table.table.dropna(subset="value").sort_values("value")
    configs, best = [table.offers()[place] for place in working.index], working.value.min()
    gained, possible, lost, nights = [], [], [], []
    for rng in map(np.random.default_rng, range(100, 100 + SEEDS)):
        start = table.start if own_start else configs[rng.integers(len(configs))]
        nights += [tuning := month(table, start, rng), idle := month(table, configs[0], rng)]
        gained.append(1 - np.nan_to_num(tuning, nan=2).mean())
        possible.append(1 - best / table.run(start).seconds)
        lost.append(np.nan_to_num(idle, nan=2).mean() - 1)
    return {
        "table": table.name,
        "possible": np.mean(possible),
        "gained": np.mean(gained),
        "lost": np.mean(lost),
        "slow": np.mean(np.array(nights) >= 1.5),
        "failing": 1 - len(working) / len(table.table),
        "failed": np.isnan(nights).mean(),
    }


def report(title: str, rows: Iterable[dict]) -> bool:
    found = pd.DataFrame(rows).set_index("table")
    print(f"\n{title}\n{found.to_string(float_format='{:.1%}'.format)}")
    share, failed = found.gained.sum() / found.possible.sum(), found.failed[found.failing > 0].mean()
    bars = {
        f"Gained {share:.0%} of what the best settings would have (bar: half)": share >= 0.5,
        f"Lost {found.lost.mean():.1%} when started from the best (bar: 3%)": found.lost.mean() <= 0.03,
        f"{found.slow.mean():.1%} of nights were 1.5x as slow as untuned (bar: 5%)": found.slow.mean() <= 0.05,
    }
    if found.failing.any():
        bars[f"{failed:.2%} of nights failed, on tables that can (bar: 0.5%)"] = failed <= 0.005
    print("\n".join(f"{'ok  ' if met else 'MISS'} {text}" for text, met in bars.items()))
    return all(bars.values())


if __name__ == "__main__":
    tables = [*map(Replay, recordings()), tight := Replay(DATA / "tight/mapreduce-indexer")]
    tight.name += ", 200 MB heap"
    met = report("Our recordings", (judge(table, own_start=True) for table in tables))
    for folder in sys.argv[1:]:
        met &= report(folder, (judge(Replay(file), own_start=False) for file in sorted(Path(folder).glob("*.csv"))))
    sys.exit(not met)
