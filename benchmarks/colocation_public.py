"""The part of colocation.py that uses others' measured power. No model sees a program that it is asked about."""

from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from toolkit.colocate import leo
from toolkit.colocate.contention import ContentionModel
from toolkit.colocate.pairing import Places, best_matching, paper_turns
from toolkit.colocate.pairs import Example, Pairs, Result
from toolkit.colocate.planner import ranking
from toolkit.colocate.setting import DEFAULT, PairSetting, Setting
from toolkit.colocate.solo import Cost, Solo

LEO_SAMPLES, QUEUES, QUEUE_LENGTH = 20, 300, 8
INSTANT, THREADS = 1e-9, 96
PAIRED = 1e9  # A weight that makes any pair better than none.


def nornir(folder: Path) -> None:
    """A program runs alone, which is as beside a job of no length. Its profile is one run at the maximum."""
    programs = {
        file.stem: pd.read_csv(file).sort_values(["cores", "freq_ghz"]) for file in sorted(folder.glob("*.csv"))
    }
    grid = next(iter(programs.values()))
    cores, top = grid.cores.max(), grid.freq_ghz.max()
    settings = [
        PairSetting(Setting(n / cores), frequency=f / top) for n, f in zip(grid.cores, grid.freq_ghz, strict=True)
    ]
    speed, watts = (np.array([runs[name] for runs in programs.values()]) for name in ("throughput", "power_w"))
    idle, rng, rows = watts.min(), np.random.default_rng(0), {}
    busy = (watts[:, -1] - idle) / (watts.max() - idle)  # There is no CPU use, so power stands in for it.
    nothing = Solo(seconds=INSTANT, joules=INSTANT * idle, idle_watts=idle, cores=cores, busy=INSTANT, burst=INSTANT)
    solos = [
        (replace(nothing, seconds=1, joules=w, busy=b, burst=b), nothing)
        for w, b in zip(watts[:, -1], busy, strict=True)
    ]
    seconds = speed[:, -1:] / speed
    for place, name in enumerate(programs):
        others = np.delete(np.arange(len(programs)), place)
        examples = [
            Example(solos[other], setting, Result(t, INSTANT, t * w))
            for other in others
            for setting, t, w in zip(settings, seconds[other], watts[other], strict=True)
        ]
        ours = ranking(ContentionModel(examples), Pairs.of([solos[place]], settings)).argmin()
        figures = np.stack([speed, watts])[:, [*others, place]]
        figures[:, -1, rng.permutation(len(settings) - 1)[LEO_SAMPLES - 1 :]] = np.nan
        guessed_speed, guessed_watts = (leo.estimate(values, reference=-1) for values in figures)
        guessed = np.where(guessed_speed > 0, guessed_watts / guessed_speed**2, np.inf)
        edp = watts[place] * seconds[place] ** 2
        picks = {"ours, 1 run": ours, f"LEO, {LEO_SAMPLES} runs": guessed.argmin(), "the maximum": -1}
        rows[name] = {who: edp[pick] / edp.min() - 1 for who, pick in picks.items()}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"\nNornir, measured: EDP above the best cores and frequency\n{table.map('{:.1%}'.format)}")


# Fair-CO2 gives each program's slowdown and the node's watts while both run. A pair's cost follows in two ways.


def once_each(a: Solo, b: Solo, slow_a: float, slow_b: float, watts: float) -> Cost:
    """The survivor goes on at its own speed and power."""
    overlap = min(a.seconds * slow_a, b.seconds * slow_b)
    rests = [job.seconds - overlap / slowdown for job, slowdown in ((a, slow_a), (b, slow_b))]
    return Cost(
        overlap + sum(rests), overlap * watts + rests[0] * a.joules / a.seconds + rests[1] * b.joules / b.seconds
    )


def attributed(a: Solo, b: Solo, slow_a: float, slow_b: float, watts: float) -> Cost:
    """Each is slowed to its end, and is charged for its share of the CPU use."""
    first, second = a.seconds * slow_a, b.seconds * slow_b
    return Cost(max(first, second), watts * (first * a.busy + second * b.busy) / (a.busy + b.busy))


def _predictions(solos: list[Solo], steady: dict[Places, tuple[float, ...]]) -> dict[Places, tuple[float, ...]]:
    """Like `steady`, each pair's by a model that has seen neither program."""

    def level(a: int, b: int, lengths: tuple[float, float]) -> tuple[Solo, Solo]:
        first, second = (
            replace(job, seconds=length, joules=length * job.joules / job.seconds)
            for job, length in zip((solos[a], solos[b]), lengths, strict=True)
        )
        return first, second

    # With these lengths the two end together after a second, so they overlap throughout, as the measured ones did.
    examples = {
        (a, b): Example(level(a, b, (1 / slow_a, 1 / slow_b)), DEFAULT, Result(1, 1, watts))
        for (a, b), (slow_a, slow_b, watts) in steady.items()
        if a < b
    }
    predicted = {}
    for a, b in examples:
        model = ContentionModel([example for pair, example in examples.items() if not {a, b} & set(pair)])
        ends = model.predict(Pairs.of([level(a, b, lengths) for lengths in ((1, 10), (10, 1))], [DEFAULT]))
        slow_a, slow_b = ends.first_seconds[0], ends.second_seconds[1]
        watts = model.predict(Pairs.of([level(a, b, (1 / slow_a, 1 / slow_b))], [DEFAULT])).joules.item()
        predicted[a, b], predicted[b, a] = (slow_a, slow_b, watts), (slow_b, slow_a, watts)
    return predicted


def _matchings(places: Places) -> Iterator[list[Places]]:
    if not places:
        yield []
    for other in places[1:]:
        for later in _matchings(tuple(place for place in places[1:] if place != other)):
            yield [(places[0], other), *later]


def _closed(queues: list[Places], measure: Callable[[list[Places]], float], weights: dict[Places, float]) -> float:
    """The share of the gap from first-come pairing to the best matching that the matching of most weight closes."""
    totals = np.zeros(3)
    for queue in queues:
        first_come = [tuple(queue[place] for place in turn) for turn in paper_turns([True] * len(queue))]
        totals += measure(first_come), measure(best_matching(queue, weights)[1]), min(map(measure, _matchings(queue)))
    return (totals[0] - totals[1]) / (totals[0] - totals[2])


def fairco2(folder: Path) -> Iterator[tuple[float, str]]:
    rows = pd.read_csv(folder / "colocation_pairs.csv").drop_duplicates(["workload", "co_runner"])
    alone, shared = rows[rows.co_runner == "none"], rows.set_index(["workload", "co_runner"])
    # DRAM power stands in for cache misses. The idle watts are where a line of watts by CPU use starts.
    memory = (alone.dram_power_w - alone.dram_power_w.min()) / np.ptp(alone.dram_power_w)
    idle = np.polyfit(alone.cpu_util, alone.node_power_w, 1)[1]
    solos = [
        Solo(seconds=t, joules=t * w, idle_watts=idle, cores=THREADS, busy=cpu / 100, burst=cpu / 100, memory=m)
        for t, w, cpu, m in zip(alone.runtime_s, alone.node_power_w, alone.cpu_util, memory, strict=True)
    ]
    steady = {
        (a, b): (shared.slowdown[first, second], shared.slowdown[second, first], shared.node_power_w[first, second])
        for (a, first), (b, second) in permutations(enumerate(alone.workload), 2)
    }
    predicted, rng = _predictions(solos, steady), np.random.default_rng(0)
    queues = [tuple(rng.choice(len(solos), QUEUE_LENGTH, replace=False).tolist()) for _ in range(QUEUES)]
    apart = {(a, b): solos[a].cost + solos[b].cost for a, b in steady}
    watts = alone.node_power_w.mean()
    print(f"\nFair-CO2, measured: the share of the gap that each matching closes, over {QUEUES} queues")
    for reading in (once_each, attributed):
        true, ours = ({(a, b): reading(solos[a], solos[b], *x[a, b]) for a, b in x} for x in (steady, predicted))
        matchings = {
            "by predicted pair EDP": {pair: PAIRED - cost.edp for pair, cost in ours.items()},
            "by solo time and energy": {pair: PAIRED - cost.edp for pair, cost in apart.items()},
            "by predicted queue EDP": {
                pair: PAIRED - cost.seconds * watts - cost.joules for pair, cost in ours.items()
            },
        }
        measures = {
            "summed pair EDP": lambda turns, true=true: sum(true[turn].edp for turn in turns),
            "the queue's EDP": lambda turns, true=true: sum((true[turn] for turn in turns), Cost(0, 0)).edp,
        }
        table = pd.DataFrame(
            {
                goal: {how: _closed(queues, m, weights) for how, weights in matchings.items()}
                for goal, m in measures.items()
            }
        )
        print(f"\n{reading.__doc__}\n{table.map('{:.0%}'.format)}")
        for how, goal in (("by predicted pair EDP", "summed pair EDP"), ("by predicted queue EDP", "the queue's EDP")):
            yield (share := table.loc[how, goal]), f"matching {how} closes {share:.0%} of the gap in {goal}"
