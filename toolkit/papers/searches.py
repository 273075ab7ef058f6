"""Gunther's Figs. 5 and 6, its Table 3 and the ablation: searches replayed from the rule of thumb."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from toolkit.intervals import geometric_mean, geometric_means
from toolkit.papers.ablation import CHANGES, Ablated
from toolkit.papers.cases import Case, if_large_enough
from toolkit.papers.claims import Claim, ahead, show_ratio, sized, tested, untested
from toolkit.papers.contests import REFERENCES
from toolkit.papers.parallel import for_each
from toolkit.papers.starfish import CostModel
from toolkit.search.tuner import Tuner
from toolkit.space import Config, Space
from toolkit.study import racing

BUDGETS, USUAL = (20, 30, 40), 30
RIVALS, TRADITIONAL, STARFISH = ("gunther", "pso", "rrs", *REFERENCES), "traditional GA", "Starfish-style"
ABLATIONS: dict[str, Collection[str]] = {f"without its {name}": [name] for name in CHANGES} | {TRADITIONAL: CHANGES}


def _ablated(without: Collection[str], space: Space, *, start: Config, seed: int) -> Tuner:
    return Tuner(space, start=start, method=Ablated(space=space, without=without, seed=seed))


def replayed(case: Case, makers: Mapping[str, racing.MakeTuner], seeds: int) -> pd.DataFrame:
    """The rows of `racing.race`, with `log`: the logarithm of the best time so far over the rule of thumb's."""
    raced = racing.race(case.table, makers, seeds=range(seeds), trials=BUDGETS[-1])
    return raced.assign(case=case.name, log=np.log(raced.best / case.thumb_seconds))


def race(cases: Sequence[Case], *, seeds: int) -> pd.DataFrame:
    makers = {name: partial(Tuner, method=name) for name in RIVALS}
    return for_each(cases, replayed, makers | {name: partial(_ablated, x) for name, x in ABLATIONS.items()}, seeds)


def after(raced: pd.DataFrame, trials: int) -> pd.Series[float]:
    """`log`, by method, case and seed."""
    return raced[raced.trial < trials].groupby(["method", "case", "seed"], sort=False).log.last()


def by_budget(raced: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """The best time over the rule of thumb's, by method and trials, with the cases pooled."""
    logs = pd.concat({trials: after(raced, trials) for trials in BUDGETS}, names=["trials"])
    pooled = logs.groupby(["method", "trials", "seed"], sort=False).mean()
    return geometric_means(pooled, ["method", "trials"]).loc[list(methods)]


def figure_5(raced: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    """The time of each method's pick over the rule of thumb's, by method and case."""

    def single(method: str, seconds: Sequence[float]) -> pd.DataFrame:
        ratios = {(method, case.name): time / case.thumb_seconds for case, time in zip(cases, seconds, strict=True)}
        return pd.Series(ratios).rename_axis(["method", "case"]).to_frame("middle")

    searched = geometric_means(after(raced, USUAL), ["method", "case"]).loc[["gunther", *REFERENCES]]
    picks = single(STARFISH, [case.seconds(CostModel(case).pick()) for case in cases])
    return pd.concat([picks, searched, single("recorded best", [case.best_seconds for case in cases])])


def _needs(raced: pd.DataFrame, cases: Sequence[Case]) -> pd.Series[float]:
    """Trials until within 5% of the best, by case, method and seed. Infinite if the budget was too small."""
    each = [racing.to_near_best(raced[raced.case == case.name], case.table) for case in cases]
    return pd.concat(each, keys=[case.name for case in cases], names=["case"]).trials.fillna(np.inf)


def _show_trials(trials: float) -> str:
    return f"{trials:.0f}" if np.isfinite(trials) else f"over {BUDGETS[-1]}"


def _quartile(needs: pd.Series[float], share: float = 0.5) -> float:
    return float(np.quantile(needs, share, method="inverted_cdf"))


def table_3(raced: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    """The median trials to converge, and the middle half of the seeds."""

    def show(needs: pd.Series[float]) -> str:
        middle, low, high = (_show_trials(_quartile(needs, share)) for share in (0.5, 0.25, 0.75))
        return middle if low == high else f"{middle} ({low} to {high})"

    texts = _needs(raced, cases).groupby(["case", "method"], sort=False).agg(show).unstack()
    return texts.loc[[case.name for case in cases], list(RIVALS)].reset_index().assign(source="measured")


def _gains(raced: pd.DataFrame, cases: Sequence[Case]) -> list[Claim]:
    ratios = figure_5(raced, cases).middle
    gains, starfish = 1 - ratios["gunther"], 1 - ratios[STARFISH]
    ours = after(raced, USUAL).unstack("method")["gunther"]
    over_gunther = (np.log(ratios[STARFISH]) - ours.unstack("seed").T).mean(axis=1)
    how = f"Over {len(cases)} tables, after {USUAL} trials. The rule of thumb may be one noisy run."
    guessed, network = 1 - ratios["random"].mean(), "No recorded testbed is known to be bound by its network."
    by_testbed = gains.groupby({case.name: case.testbed for case in cases}, sort=False).mean()
    apart = ", ".join(f"{gain:.0%} on {testbed}" for testbed, gain in by_testbed.items())
    return [
        sized(
            "Gunther saves time over the rule of thumb, on average (Fig. 5)",
            0.25,
            gains.mean(),
            how=f"{how} It is {apart}. Random search saves {guessed:.0%}.",
        ),
        sized("Gunther saves time over the rule of thumb, at most (Fig. 5)", 0.33, gains.max(), how=how),
        sized(
            "Starfish saves time over the rule of thumb, on average (Fig. 5)",
            0.11,
            starfish.mean(),
            how="The recorded time of our Starfish-style model's pick, which is mostly one noisy run.",
        ),
        ahead(
            "Gunther finds a faster configuration than Starfish (Fig. 5)",
            "25% saved against 11%",
            geometric_mean(over_gunther),
            how="The time of the Starfish-style pick over that of Gunther's.",
        ),
        untested("Starfish gains nothing where the network is the bottleneck (Fig. 5)", "0%", network),
        untested("The rule of thumb is best for TeraSort where the network is the bottleneck", "0% to gain", network),
    ]


def _convergence(raced: pd.DataFrame, cases: Sequence[Case]) -> list[Claim]:
    needs = _needs(raced, cases)
    medians = needs.groupby(["method", "case"]).agg(_quartile)
    soon, late = (medians < USUAL).groupby("method").sum(), np.isinf(needs).groupby("method").mean()
    usual = _quartile(needs.xs("gunther", level="method"))
    meaning = "Converged is within 5% of the recorded best, which is partly luck on a noisy machine."
    return [
        tested(
            "Gunther is near the best in under 30 trials, in every case (Table 3)",
            "8 of 8 cases",
            f"{soon['gunther']} of {len(cases)} cases",
            holds=soon["gunther"] == len(cases),
            why=f"By the median seed. {meaning} Random search has {soon['random']}, and bayes {soon['bayes']}.",
        ),
        tested(
            "Gunther converges in about 20 trials, where PSO and RRS often take over 40 (Fig. 6)",
            "about 20; over 40",
            f"median {_show_trials(usual)}; over 40 in {late['pso']:.0%} of"
            f" PSO's searches and {late['rrs']:.0%} of RRS's",
            holds=usual <= USUAL and min(late["pso"], late["rrs"]) >= 1 / 3,
            why=f"It takes a median of {USUAL} or fewer, and a third of each rival's searches over 40. Of Gunther's,"
            f" {late['gunther']:.0%} are.",
        ),
    ]


def claims(raced: pd.DataFrame, cases: Sequence[Case]) -> list[Claim]:
    logs = pd.concat(after(raced, trials) for trials in BUDGETS).groupby(["method", "seed"]).mean().unstack(0)
    over_gunther = {method: geometric_mean(logs[method] - logs["gunther"]) for method in logs}
    guessed = show_ratio(over_gunther["random"])

    def faster(claim: str, rival: str) -> Claim:
        how = f'The best time of "{rival}" over that of Gunther, at {", ".join(map(str, BUDGETS))} trials on all tables'
        return ahead(claim, "it does", over_gunther[rival], how=f"{how}; for random search it is {guessed}.")

    found = [
        *_gains(raced, cases),
        *_convergence(raced, cases),
        faster("Gunther finds a faster configuration than PSO (Fig. 6)", "pso"),
        faster("Gunther finds a faster configuration than RRS (Fig. 6)", "rrs"),
        *(faster(f"Gunther's {name} speeds up the search (section 4.3)", f"without its {name}") for name in CHANGES),
        faster("Its three changes together speed up the traditional GA (section 4.3)", TRADITIONAL),
    ]
    return if_large_enough(found, cases)
