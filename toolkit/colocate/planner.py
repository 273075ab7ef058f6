"""Turns a queue of profiles into turns with settings, by the model alone: nothing is tried out."""

from collections.abc import Iterator, Sequence

import numpy as np

from toolkit.arrays import Floats
from toolkit.colocate.pairing import Places, paper_turns, window_turns
from toolkit.colocate.pairs import EdpModel, Pairs, Result, Side, stacked
from toolkit.colocate.setting import PairSetting, Setting
from toolkit.colocate.solo import NOTHING, Known, core_shares
from toolkit.errors import unknown

POLICIES = ("window", "paper")
WORTH_SHARING, WORTH_A_CHANGE = 0.02, 0.03  # Shares of the EDP.


def ranking(model: EdpModel, pairs: Pairs) -> Floats:
    """The predicted EDP, with a toll on each knob that leaves its default: a smaller gain is the model's noise."""
    changes = (pairs.frequency < 1) * 1.0
    for knobs in (pairs.first.knobs, pairs.second.knobs):
        software = knobs.memory_gb, knobs.partitions, knobs.block_mb
        changes = changes + ((knobs.cores < 1) + sum(np.isfinite(np.asarray(knob)) for knob in software))
    return np.asarray(model.predict(pairs).edp * (1 + WORTH_A_CHANGE * changes))


class Planner:
    def __init__(self, model: EdpModel, *, policy: str = "window", frequencies: Sequence[float] = (1,)) -> None:
        if policy not in POLICIES:
            raise unknown("policy", policy, POLICIES)
        self.model, self.policy, self.frequencies = model, policy, frequencies

    def turns(self, jobs: Sequence[Known | None]) -> Iterator[Places]:
        """None is a job that must run alone."""
        flags = [job is not None for job in jobs]
        if self.policy == "paper":
            return paper_turns(flags)
        known = {place: job for place, job in enumerate(jobs) if job}
        whole = sum((job.solo.cost for job in known.values()), NOTHING)

        def savings_of(new: int, others: Places) -> Floats:
            """Each partner's share of the queue's EDP saved, with the best split of the cores."""
            splits = [Setting(share) for share in core_shares(known[new].solo.cores)]
            first, second = stacked([known[other].solo for other in others], 2), stacked([known[new].solo])
            pairs = Pairs(Side(first, stacked(splits, 1)), Side(second, stacked(splits)), np.ones(1))
            shared, apart = self.model.predict(pairs), first.cost + second.cost
            saved = (apart.seconds - shared.seconds) / whole.seconds + (apart.joules - shared.joules) / whole.joules
            worthwhile = shared.edp < (1 - WORTH_SHARING) * apart.edp
            return np.asarray(np.where(worthwhile, saved, -1).max(axis=(1, 2)))

        return window_turns(flags, savings_of)

    def tune(self, first: Known, second: Known) -> tuple[PairSetting, Result]:
        """The best of every setting that the two may be given."""
        axes = first.settings(), second.settings(), self.frequencies
        grid = Pairs(
            Side(stacked([first.solo]), stacked(axes[0], 2)),
            Side(stacked([second.solo]), stacked(axes[1], 1)),
            np.array(axes[2], float),
        )
        i, j, k = map(int, np.unravel_index(ranking(self.model, grid).argmin(), [len(axis) for axis in axes]))
        setting = PairSetting(axes[0][i], axes[1][j], axes[2][k])
        forecast = self.model.predict(Pairs.of([(first.solo, second.solo)], [setting]))
        return setting, Result(*(figure.item() for figure in forecast))
