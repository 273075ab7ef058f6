"""The power model's median error on public measurements. Exits 1 on a miss.

python benchmarks/power_model.py FOLDER, where FOLDER holds nornir/ and fairco2/. Neither has CPU use, so the share of
the cores that a run was given stands in for it. Each program is calibrated on a random fifth of its own rows.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit import PowerModel

SEEDS, BAR = 10, 0.05


def errors(rows: pd.DataFrame, model: PowerModel) -> np.ndarray:
    return np.abs(model.watts(rows.cpu, rows.frequency) / rows.watts.to_numpy() - 1)


def held_out(rows: pd.DataFrame, seed: int) -> np.ndarray:
    known = rows.sample(frac=0.2, random_state=seed)
    return errors(rows.drop(known.index), PowerModel.fit(known.cpu, known.watts, known.frequency))


def report(name: str, tables: list[pd.DataFrame]) -> bool:
    medians = np.array([[np.median(held_out(rows, seed)) for seed in range(SEEDS)] for rows in tables]).mean(axis=1)
    print(f"{'ok  ' if medians.mean() <= BAR else 'MISS'} {name}: {medians.mean():.1%}, at worst {medians.max():.1%}")
    return medians.mean() <= BAR


folder = Path(sys.argv[1])
nornir = [
    rows.assign(cpu=rows.cores / rows.cores.max(), frequency=rows.freq_ghz / rows.freq_ghz.max(), watts=rows.power_w)
    for rows in map(pd.read_csv, sorted(folder.glob("nornir/*.csv")))
]
spark = pd.read_csv(folder / "fairco2/spark_energy.csv")
spark = spark.assign(cpu=spark.threads / 96, frequency=1, watts=spark.cpu_power_w + spark.dram_power_w)
met = [report("nornir", nornir), report("fairco2", [spark])]
pooled = pd.concat(nornir, ignore_index=True)
print(f"nornir with one model for all programs: {np.mean([np.median(held_out(pooled, s)) for s in range(SEEDS)]):.1%}")
published = PowerModel.published("Cascade Lake", 96)  # Two Xeon Gold 6240R, by Fair-CO2's README.
print(f"fairco2 with the published watts: {np.median(errors(spark, published)):.1%}")
published = PowerModel.published("Ivy Bridge", 48)  # Two Xeon E5-2695 v2, whose second threads were not used.
fastest = pooled[pooled.frequency == 1].assign(cpu=lambda rows: rows.cpu / 2)
print(f"nornir at its top frequency with the published watts: {np.median(errors(fastest, published)):.1%}")
sys.exit(not all(met))
