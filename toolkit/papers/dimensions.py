"""Gunther's Fig. 7 and Table 4: its classes, and searching the two kinds of slot in place of all six knobs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from toolkit.classify.gunther import gunther_class
from toolkit.intervals import geometric_mean, geometric_means
from toolkit.papers.cases import Case, first_testbed, if_large_enough
from toolkit.papers.claims import Claim, ahead, show_ratio, sized, tested, untested
from toolkit.papers.contests import REFERENCES
from toolkit.papers.parallel import for_each
from toolkit.papers.searches import USUAL, after, replayed
from toolkit.search.tuner import Tuner
from toolkit.space import Config, Space
from toolkit.study.racing import NEAR_BEST

METHODS = ["gunther", *REFERENCES]
PUBLISHED_CLASSES = {"sort": "C1", "terasort": "C1", "indexer": "C1", "kmeans": "C3"}


def classes(cases: Sequence[Case]) -> pd.DataFrame:
    """From the rule of thumb's run, on the first testbed. The counters are the same on any."""
    found = {case.job: gunther_class(case.profile.counters) for case in first_testbed(cases)}
    rows = [(job, kind.m1, kind.m2, kind.name, PUBLISHED_CLASSES[job]) for job, kind in found.items()]
    return pd.DataFrame(rows, columns=["job", "m1", "m2", "class (measured)", "class (published)"])


def _slots_only(slots: Sequence[str], method: str, space: Space, *, start: Config, seed: int) -> Tuner:
    plane = space.fixing({name: value for name, value in start.items() if name not in slots})
    return Tuner(plane, start={name: start[name] for name in slots}, method=method, seed=seed)


def _on_two_knobs(case: Case, seeds: int) -> pd.DataFrame:
    return replayed(case, {name: partial(_slots_only, case.slots, name) for name in METHODS}, seeds)


def both_ways(raced: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    """By knobs, method, case and seed: `log` after 30 trials, and the `trials` until within 5% of that."""

    def ends(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows.method.isin(METHODS) & (rows.trial < USUAL)]
        keys = [rows.method, rows.case, rows.seed]
        near = rows.log <= rows.log.groupby(keys).transform("last") + np.log(NEAR_BEST)
        trials = (rows.trial + 1).where(near).groupby(keys, sort=False).min()
        return pd.DataFrame({"log": after(rows, USUAL), "trials": trials})

    narrow = for_each(cases, _on_two_knobs, raced.seed.nunique())
    return pd.concat({2: ends(narrow), 6: ends(raced)}, names=["knobs"])


def table_4(found: pd.DataFrame) -> pd.DataFrame:
    """Means over the seeds, with 90% intervals."""
    columns = {}
    for knobs in (2, 6):
        rows, keys = found.xs(knobs), ["case", "method"]
        trials = geometric_means(rows.trials.transform(np.log), keys)
        gains = 100 * (1 - geometric_means(rows.log, keys).rename(columns={"low": "high", "high": "low"}))
        columns[f"trials, {knobs} knobs"] = trials.apply(show_ratio, axis=1, digits=1)
        columns[f"gain (%), {knobs} knobs"] = gains.apply(show_ratio, axis=1, digits=0)
    return pd.DataFrame(columns).reset_index().assign(source="measured")


def losses(found: pd.DataFrame) -> pd.DataFrame:
    """By seed and case: the logarithm of Gunther's best time with two knobs over that with six."""
    logs = found.xs("gunther", level="method").log.unstack("knobs")
    return (logs[2] - logs[6]).unstack("case")


def on_other_testbeds(loss: pd.DataFrame, cases: Sequence[Case]) -> Claim:
    heavy = [case for case in cases if PUBLISHED_CLASSES[case.job] == "C1"]
    claim = "What C1 jobs lose by the two-knob search depends on the cluster, though m1 and m2 do not (Table 4)"
    published = "on average 21 points of gain on Cluster1, and 4 on Cluster2"
    by_testbed = loss[[case.name for case in heavy]].T.groupby(np.array([case.testbed for case in heavy])).mean().T
    if len(by_testbed.columns) < 2:
        return untested(claim, published, "Only one testbed is recorded.")
    most, least = by_testbed.mean().idxmax(), by_testbed.mean().idxmin()
    ratio = geometric_mean(by_testbed[most] - by_testbed[least])
    return ahead(claim, published, ratio, how=f"The factor of time lost on {most}, over that on {least}.")


def claims(found: pd.DataFrame, cases: Sequence[Case]) -> list[Claim]:
    kinds, own, loss = classes(cases), found.xs("gunther", level="method"), losses(found)
    light = [case.name for case in cases if PUBLISHED_CLASSES[case.job] == "C3"]
    trials, kept = own.trials.unstack("case")[light].groupby("knobs").mean(), geometric_mean(loss[light].mean(axis=1))
    caveat = "The two-knob space has only a few configurations, most of them one noisy run."
    classified, *searched = [
        tested(
            "Sort, TeraSort and Nutch are of class C1, and Kmeans of C3 (Fig. 7)",
            ", ".join(kinds["class (published)"]),
            ", ".join(kinds["class (measured)"]),
            holds=kinds["class (measured)"].equals(kinds["class (published)"]),
            why="From the counters of the rule of thumb's run, at the threshold 0.5. Our indexer stands for Nutch.",
        ),
        tested(
            "Kmeans loses next to nothing when only the slots are searched (Table 4)",
            "under 1 point of gain",
            show_ratio(kept),
            holds=kept.middle <= NEAR_BEST,
            why=f"The best time with two knobs over that with six. It holds up to {NEAR_BEST}. {caveat}",
        ),
        sized(
            "For Kmeans, searching only the slots saves trials (Table 4)",
            0.5,
            1 - trials.mean(axis=1)[2] / trials.mean(axis=1)[6],
            how=f"Trials until within 5% of the search's own end. {caveat}",
        ),
        ahead(
            "C1 jobs do lose when only the slots are searched (Table 4)",
            "Sort gains 3.9% in place of 29.5%",
            geometric_mean(loss.drop(columns=light).mean(axis=1)),
            how="The best time with two knobs over that with six, whose many runs also give luck more chances.",
        ),
        on_other_testbeds(loss, cases),
    ]
    return [classified, *if_large_enough(searched, cases)]
