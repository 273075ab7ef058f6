"""Gunther's section 4.2: local searches on the recorded surfaces, and global ones on Rastrigin's function."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from toolkit.intervals import geometric_mean, geometric_means
from toolkit.papers.cases import Case
from toolkit.papers.claims import Claim, ahead, sized
from toolkit.papers.parallel import for_each
from toolkit.papers.surfaces import three_knobs
from toolkit.search.procedure import Procedure
from toolkit.search.sampler import RandomSampler
from toolkit.search.tuner import DEFAULT_METHOD, METHODS, Tuner
from toolkit.space import Config, Space

LOCAL, GLOBAL, REFERENCES = ("nelder-mead", "powell"), ("annealing", "rrs", "pso", "ga"), ("random", DEFAULT_METHOD)
EVALUATIONS, DEFAULTS_EVALUATIONS = (10, 20, 50, 100, 200, 500, 1000, 2000), 100
RASTRIGIN = Space({f"x{axis}": np.linspace(-5.12, 5.12, 65) for axis in range(10)})


class _SpentError(Exception):
    pass


def minimise(
    method: str, space: Space, value: Callable[[Config], float], *, seed: int, runs: int, restart: bool = True
) -> list[float]:
    """The values that `method` sees, from a random start that all methods share. It may end before `runs`."""
    rng = np.random.default_rng([seed, 3])
    seen: list[float] = []
    start = space.untried((), rng)

    def look_up(config: Config) -> float:
        if len(seen) == runs:
            raise _SpentError
        seen.append(value(config))
        return seen[-1]

    sampler = METHODS[method](space=space, seed=seed)
    # A tuner's journal would cost a hundred times as much as the function.
    with suppress(_SpentError):
        if isinstance(sampler, Procedure):
            sampler.follow(look_up, start, restart=restart)
        elif isinstance(sampler, RandomSampler):
            tried, config = set(), start
            while config:
                look_up(config)
                tried.add(space.key(config))
                config = sampler.propose((), tried, rng)
        else:
            tuner = Tuner(space, start=start, method=sampler)
            while not tuner.exhausted:
                tuner.tell(trial := tuner.ask(), look_up(trial.config))
    return seen


def _descents(case: Case, seeds: int) -> pd.DataFrame:
    cells = three_knobs(case).middle
    names, times = [str(name) for name in cells.index.names], cells.to_dict()
    configs = [dict(zip(names, cell, strict=True)) for cell in cells.index]
    space, rows = Space({name: [config[name] for config in configs] for name in names}, only=configs), []
    for seed in range(seeds):
        runs: dict[str, int] = {}
        for method in (*LOCAL, *REFERENCES):
            budget = len(cells) if method in LOCAL else max(runs[name] for name in LOCAL)
            seen = minimise(method, space, lambda c: times[space.key(c)], seed=seed, runs=budget, restart=False)
            runs[method] = len(seen)
            rows.append((method, case.name, seed, len(seen), min(seen) / cells.min()))
    return pd.DataFrame(rows, columns=["method", "case", "seed", "runs", "over_best"])


def descents(cases: Sequence[Case], *, seeds: int) -> pd.DataFrame:
    """Where each local search settles. Random search and our default get as many runs as the longer of the two."""
    return for_each(cases, _descents, seeds)


def settled(found: pd.DataFrame) -> pd.DataFrame:
    return geometric_means(found.over_best.transform(np.log), [found.method, found.case])


def rastrigin(config: Config) -> float:
    """Plus 1, since a search here takes its values for times."""
    return 1 + sum(x * x + 10 - 10 * math.cos(2 * math.pi * x) for x in config.values() if isinstance(x, float))


def _rastrigin(seed: int) -> pd.DataFrame:
    rows = []
    for method in (*GLOBAL, *REFERENCES):
        runs = DEFAULTS_EVALUATIONS if method == DEFAULT_METHOD else EVALUATIONS[-1]
        seen = minimise(method, RASTRIGIN, rastrigin, seed=seed, runs=runs)
        rows += [(method, count, seed, math.log(min(seen[:count]))) for count in EVALUATIONS if count <= runs]
    return pd.DataFrame(rows, columns=["method", "evaluations", "seed", "log"])


def on_rastrigin(*, seeds: int) -> pd.Series[float]:
    """The logarithm of the lowest value, by method, evaluations and seed."""
    return for_each(range(seeds), _rastrigin).set_index(["method", "evaluations", "seed"]).log


def claims(found: pd.DataFrame, logs: pd.Series[float]) -> list[Claim]:
    ends = logs.xs(EVALUATIONS[-1], level="evaluations").unstack("method")[list(GLOBAL)]
    means = ends.mean()
    order = ", ".join(f"{name} {value:.0f}" for name, value in np.exp(means).sort_values().items())
    how = f"after {EVALUATIONS[-1]:,} evaluations, a number that the paper does not give. From best to worst: {order}."
    local = found[found.method.isin(LOCAL)]

    def before(claim: str, first: str, second: str) -> Claim:
        ratio = geometric_mean(ends[second] - ends[first])
        return ahead(claim, "it is", ratio, how=f"The value of {second} over that of {first}, {how}", source="modelled")

    return [
        sized(
            "Nelder-Mead and Powell mostly settle above the best (section 4.2)",
            0.15,
            local.over_best.median() - 1,
            how=f"The median of {len(local)} descents from random starts, of {local.runs.median():.0f} runs each.",
        ),
        before("On Rastrigin's function, GA is the best (section 4.2)", "ga", str(means.drop("ga").idxmin())),
        before(
            "On Rastrigin's function, PSO is ahead of RRS and annealing (section 4.2)",
            "pso",
            str(means[["rrs", "annealing"]].idxmin()),
        ),
        before(
            "On Rastrigin's function, annealing is the worst (section 4.2)",
            str(means.drop("annealing").idxmax()),
            "annealing",
        ),
    ]
