"""Runs jobs at once, each on its own CPU set, and meters them as one."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from toolkit.classify.digest import add_digest
from toolkit.colocate.pairs import Result
from toolkit.colocate.setting import PairSetting, as_config, cpu_sets
from toolkit.colocate.solo import Cost
from toolkit.energy.meter import Energy, Meter
from toolkit.energy.model import ModelMeter
from toolkit.engines.base import Launch
from toolkit.engines.live import LiveEngine
from toolkit.engines.run import Run
from toolkit.errors import TunebookError
from toolkit.nodes import frequency, local
from toolkit.nodes.process import stop_processes
from toolkit.nodes.usage import Usage


class Member(NamedTuple):
    engine: LiveEngine
    launch: Launch
    properties: Sequence[str] = ()


class Outcome(msgspec.Struct):
    runs: list[Run]
    seconds: float | None = None  # From the first start to the last end.
    energy: Energy | None = None

    @property
    def cost(self) -> Cost | None:
        """Only where all the work was done."""
        done = all(run.status == "succeeded" for run in self.runs)
        joules = self.energy and self.energy.joules
        return Cost(self.seconds, joules) if done and self.seconds and joules else None

    @property
    def result(self) -> Result | None:
        cost = self.cost
        return Result(self.runs[0].seconds or 0, self.runs[-1].seconds or 0, cost.joules) if cost else None


def joined(usages: Sequence[Usage], share: float) -> Usage:
    """As much of it as a meter reads: the span, and the cores that the jobs kept busy between them."""
    began = min(usage.began for usage in usages)
    seconds = round(max(usage.began - began + usage.seconds for usage in usages), 4)
    busy = np.zeros(max(len(usage.cpu) for usage in usages))
    edges = np.linspace(0, seconds, len(busy) + 1)
    for usage in usages:
        own_edges = np.linspace(0, usage.seconds, len(usage.cpu) + 1)
        so_far = np.cumulative_sum(usage.cpu * np.diff(own_edges), include_initial=True)
        busy += np.diff(np.interp(edges, usage.began - began + own_edges, so_far)) / np.diff(edges)
    return msgspec.structs.replace(usages[0], began=began, seconds=seconds, cpu=busy.tolist(), frequency=share)


def run_together(
    members: Sequence[Member], setting: PairSetting, meter: Meter, ended: Callable[[int, Run], None] | None = None
) -> Outcome:
    """One job or two. `ended` hears of each as soon as it ends, unless an interrupt stopped it."""
    stopped_at = math.inf

    def run(place: int) -> Run:
        (engine, launch, properties), own = members[place], (setting.first, setting.second)[place]
        engine.meter = ModelMeter()  # The real one is busy with the whole machine.
        launch = replace(launch, cpus=cpu_sets(setting)[place] if own.cores < 1 else ())
        try:
            done = engine.run(as_config(own, properties, local.cores()), launch=launch)
        except (TunebookError, OSError) as error:
            done = Run(status="failed", seconds=None, reason=engine.scrubber.text(str(error)))
        done.energy = None
        if ended and (done.usage.began + done.usage.seconds if done.usage else 0) < stopped_at:
            ended(place, done)
        return done

    with frequency.held_to(setting.frequency), meter.running() as read, ThreadPoolExecutor() as pool:
        futures: list[Future[Run]] = []
        try:
            futures += (pool.submit(run, place) for place in range(len(members)))
            wait(futures)
        except BaseException:
            stopped_at = time.time()
            while wait(futures, 0.05).not_done:  # Again and again: a job may not have started yet.
                for member in members:
                    stop_processes(member.launch.id)
            raise
        outcome = Outcome([future.result() for future in futures])
        if usages := [done.usage for done in outcome.runs if done.usage]:
            whole = joined(usages, setting.frequency)
            is_local = all("local" in done.traits for done in outcome.runs)
            outcome.seconds, outcome.energy = whole.seconds, read(whole) if is_local else None
    if len(members) == 1:
        outcome.runs[0].energy = outcome.energy
        add_digest(outcome.runs[0], members[0].launch.logs)
    return outcome
