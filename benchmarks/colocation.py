"""A+ Tuning's pairing and settings, on the recorded pairs and on public measurements. Exits 1 on a miss.

python benchmarks/colocation.py [FOLDER], where FOLDER holds nornir/ and fairco2/.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from colocation_public import fairco2, nornir
from msgspec.structs import replace

import toolkit
from toolkit.colocate import baselines
from toolkit.colocate.journal import Began, Journal, Profiled
from toolkit.colocate.queue import profile_keys, read_queue
from toolkit.colocate.setting import DEFAULT
from toolkit.colocate.tables import PairTable, pair_tables
from toolkit.nodes import local
from toolkit.papers.a_plus import BEST, MLP, OURS, Models

JOBS = 1000


def verdict(met: bool, text: str) -> bool:
    print(f"{'ok  ' if met else 'MISS'} {text}")
    return met


def regrets(table: PairTable, models: Models) -> dict[str, float]:
    picks = models.edps(table)
    regret = pd.Series({setting: result.cost.edp for setting, result in table.results.items()}) / picks[BEST] - 1
    return {
        "ours": picks[OURS] / picks[BEST] - 1,
        "MLP": picks[MLP] / picks[BEST] - 1,
        "default": regret[DEFAULT],
        "random": regret.mean(),
        "noise": table.noise,
        "within 5%": (regret <= 0.05).mean(),
    }


def show(title: str, rows: dict[str, dict[str, float]]) -> pd.Series:
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.map('{:.1%}'.format)}")
    return table.loc["mean"]


def recorded() -> list[bool]:
    training, tests = pair_tables("training"), pair_tables("test")
    print("Times are measured and energy is modelled. Two cores cannot show the paper's Fig. 2.")
    others = {t: [other for other in training if other.about.jobs != t.about.jobs] for t in training}
    show(
        "EDP above the best recorded: each training pair, left out",
        {t.name: regrets(t, Models(others[t])) for t in training},
    )
    shared = np.array([table.results[DEFAULT].cost.edp / table.apart.edp for table in training])
    print(f"Default pair over running apart: {np.exp(np.log(shared).mean()):.2f}; each {np.sort(shared).round(2)}")
    if not tests:
        return [verdict(False, "no test pair has been recorded")]
    models = Models(training)
    mean = show("EDP above the best recorded: the test pairs", {t.name: regrets(t, models) for t in tests})
    print(f"\nEach baseline's EDP over ours\n{baselines.compare_all(models.ours, tests, training).round(2)}")
    return [
        verdict(mean.ours <= 0.05, f"{mean.ours:.1%} above the best (needs 5%)"),
        verdict(mean.ours <= mean.MLP / 2, f"{mean.ours / mean.MLP:.2f} of the MLP's regret (needs 0.5)"),
    ]


def planning() -> bool:
    """Each job has a profile of its own: a recorded one, made longer or shorter."""
    rng, known = np.random.default_rng(0), [job for table in pair_tables() for job in table.known]
    with tempfile.TemporaryDirectory() as folder:
        queue = Path(folder, "queue.csv")
        pd.DataFrame({"command": [f"spark-submit job.py {number}" for number in range(JOBS)]}).to_csv(queue)
        key, origin, events = profile_keys(), toolkit.best_meter().origin, [Began()]
        for job in read_queue(queue):
            profile, scale = known[rng.integers(len(known))], rng.lognormal(1, 1)
            solo = profile.solo
            solo = replace(solo, seconds=scale * solo.seconds, joules=scale * solo.joules, cores=local.cores())
            events.append(Profiled(key(job), replace(profile, solo=solo, origin=origin)))
        with Journal.writing(Path(folder, "queue-colocate")) as journal:
            journal.add(*events)
        began = time.perf_counter()
        plan = subprocess.run([sys.executable, "-m", "toolkit", "colocate", queue], check=True, capture_output=True)
        seconds = time.perf_counter() - began
    pairs = plan.stdout.count(b" + ")
    return verdict(seconds < 5 and pairs > 0, f"{JOBS:,} jobs planned in {seconds:.1f} s, as {pairs} pairs (needs 5 s)")


pd.set_option("display.width", 140, "display.max_columns", None)
met = recorded()
if sys.argv[1:]:
    nornir(Path(sys.argv[1], "nornir"))
    met += [verdict(share >= 0.6, f"{text} (needs 60%)") for share, text in fairco2(Path(sys.argv[1], "fairco2"))]
sys.exit(not all([*met, planning()]))
