"""The verdicts on the A+ Tuning paper."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from toolkit.classify.clusters import Clusters
from toolkit.colocate.baselines import APART
from toolkit.colocate.pairing import paper_turns
from toolkit.colocate.setting import DEFAULT
from toolkit.intervals import geometric_mean
from toolkit.papers.a_plus import BEST, OURS, Evaluation
from toolkit.papers.claims import Claim, Source, ahead, show_ratio, sized, tested, untested
from toolkit.study.racing import NEAR_BEST

LONGEST_QUEUE = 10


def _classes(evaluation: Evaluation, programs: Clusters, built_as: pd.Series[str]) -> list[Claim]:
    right, kinds = programs.leave_one_out() == built_as, evaluation.classes()
    size = evaluation.sizes[-1]
    return [
        tested(
            "One profile is enough to classify an unknown application",
            "checked by leave-one-out, with no figure given",
            f"{right.sum()} of {len(right)}",
            holds=right.mean() >= 0.9,
            why="It takes 90% right, of the bundled programs that were written to have a class. Our features were"
            " chosen with them in view.",
        ),
        tested(
            f"The classes of {', '.join(job.partition('-')[2] for job in kinds.index)}",
            ", ".join(kinds.published),
            ", ".join(kinds[size]),
            holds=bool((kinds[size] == kinds.published).all()),
            why=f"At the size {size}, far below their 1 to 10 GB a node, where the input stays in the page cache.",
        ),
    ]


def _fairness() -> Claim:
    queues = list(product((False, True), repeat=LONGEST_QUEUE))
    runs = [[(number, place) for number, turn in enumerate(paper_turns(flags)) for place in turn] for flags in queues]
    late = sum(
        sorted(place for _, place in run) != [*range(LONGEST_QUEUE)] or any(number > place for number, place in run)
        for run in runs
    )
    return tested(
        "No application starves in the queue (Algorithm 1)",
        "none",
        f"a job is late or lost in {late} of {len(queues):,} queues",
        holds=not late,
        why=f"Over every pattern of flags for {LONGEST_QUEUE} jobs. Late is after more turns than it had jobs ahead.",
        source="modelled",
    )


def _settings(evaluation: Evaluation, source: Source) -> list[Claim]:
    tests = evaluation.tests
    spread = np.mean([np.var(np.log([r.cost.edp for r in table.results.values()]), ddof=1) for table in tests])
    noise = np.mean([table.noise**2 for table in tests])
    freedom = sum(len(table.results) - 1 for table in tests), sum(len(table.repeats[DEFAULT]) - 1 for table in tests)
    chance = fdtrc(*freedom, spread / noise)
    matter = tested(
        "The settings of a pair cause very different EDPs (Fig. 2)",
        "they do",
        f"settings differ by {spread**0.5:.0%}, and repeats of one by {noise**0.5:.0%}",
        holds=chance < 0.05,
        why=f"Standard deviations of the logarithm. It takes an F-test's p under 0.05, and that is {chance:.2g}.",
        source=source,
    )
    claim, cores = "Different pairs are best with different splits of the cores (Fig. 2)", tests[0].solos[0].cores
    if cores <= 2:
        return [matter, untested(claim, "they are", f"{cores} cores can be split in only one way; theirs had 8.")]
    bests = {cells.middle.idxmin() for _, cells in evaluation.by_cores().reset_index("pair").groupby("pair")}
    why = "It takes two pairs whose best splits differ. Few runs stand behind each."
    return [matter, tested(claim, "they are", f"{len(bests)} splits", holds=len(bests) > 1, why=why, source=source)]


def _baselines(evaluation: Evaluation, source: Source) -> list[Claim]:
    ratios, small, large = evaluation.over_paper, evaluation.sizes[0], evaluation.sizes[-1]
    logs = ratios.transform(np.log)
    sharing = show_ratio(geometric_mean(logs[APART] - logs["CL_Default"]))
    most = f"The largest of {len(ratios)} noisy ratios"

    def beats(name: str) -> Claim:
        how = f"Its EDP over that of A+, on {len(ratios)} test tables. The paper gives no size, so none is tested."
        claim = f"A+ has a lower EDP than {name} (Figs. 3 and 4)"
        return ahead(claim, "much lower", geometric_mean(logs[name]), how=how, source=source)

    def apart(name: str, published: float) -> Claim:
        how = f"{most}, whose mean is {show_ratio(geometric_mean(logs[name]))}. Sharing alone gives {sharing}."
        claim = f"{name}'s EDP is above that of A+, at most (Figs. 3 and 4)"
        return sized(claim, published, ratios[name].max() - 1, how=how, source=source)

    fair, growth = ratios["CL_Fairshare"], "The lead over CL_Fairshare grows with the input (Figs. 3 and 4)"
    gaps = (logs["CL_Fairshare"][large] - logs["CL_Fairshare"][small]).dropna()
    return [
        beats("CL_Random"),
        beats("CL_Default"),
        sized(
            "On small inputs, CL_Fairshare's EDP is above that of A+, on average (Fig. 3)",
            0.2,
            fair[small].mean() - 1,
            how=f"At the size {small}.",
            source=source,
        ),
        sized(
            "On large inputs, CL_Fairshare's EDP is above that of A+, at most (Fig. 4)",
            3,
            fair[large].max() - 1,
            how=f"At the size {large}, which is far below their 10 GB a node.",
            source=source,
        ),
        untested(growth, "from 20% to 4 times", "Only one size is recorded.")
        if small == large or gaps.empty
        else ahead(
            growth, "from 20% to 4 times", geometric_mean(gaps), how=f"At {large} over at {small}.", source=source
        ),
        apart("BestConfig", 1.5),
        apart("LEO", 1),
    ]


def claims(evaluation: Evaluation, programs: Clusters, built_as: pd.Series[str]) -> list[Claim]:
    source: Source = "measured" if evaluation.energy == "measured" else "modelled"
    ratios = evaluation.over_paper
    excess, own = (1 / ratios[BEST]).mean() - 1, (ratios[OURS] / ratios[BEST]).mean() - 1
    return [
        *_classes(evaluation, programs, built_as),
        _fairness(),
        *_settings(evaluation, source),
        tested(
            "With no search, the MLP's pick is close to the best EDP",
            "close",
            f"{excess:.0%} above the best",
            holds=1 + excess <= NEAR_BEST,
            why=f"It takes 5%, on average over the test tables. Our default model's pick is {own:.0%} above.",
            source=source,
        ),
        *_baselines(evaluation, source),
        untested(
            "A+ has a lower EDP than racing to idle at the top frequency",
            "up to 2 times",
            "No recorded pair varies the frequency.",
        ),
    ]
