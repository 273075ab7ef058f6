"""Who runs with whom, with which settings, and what the models predict."""

from collections import deque

import numpy as np
import pytest
from msgspec.structs import replace

from toolkit.colocate import leo
from toolkit.colocate.contention import ContentionModel
from toolkit.colocate.mlp import PaperMlp
from toolkit.colocate.pairing import WINDOW, paper_turns, window_turns
from toolkit.colocate.pairs import Example, Pairs, Result
from toolkit.colocate.planner import Planner
from toolkit.colocate.setting import DEFAULT, KNOB_OF, OWN, PairSetting, Setting
from toolkit.colocate.solo import Known, Solo
from toolkit.units import GIB

SPARK = tuple(name for name in KNOB_OF if name.startswith("spark."))
PLAIN = ContentionModel([])


def solo(seconds=100, busy=0.5, **rest):
    joules = seconds * (10 + 20 * busy)
    return Solo(**{"idle_watts": 10, "cores": 2, "burst": busy} | rest, seconds=seconds, joules=joules, busy=busy)


def known(*figures, **rest):
    fields = {"origin": "", "peak_bytes": GIB, "machine_bytes": 32 * GIB, "properties": SPARK}
    return Known(solo=solo(*figures, input_mb=1000), **fields | rest)


def predict(first, second, setting=DEFAULT, model=PLAIN):
    return Result(*(figure.item() for figure in model.predict(Pairs.of([(first, second)], [setting]))))


def random_queues():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        count = rng.integers(40)
        yield (rng.random(count) < rng.random()).tolist(), rng.normal(rng.normal(), 1, (count, count))


@pytest.mark.parametrize("policy", ["paper", "window"])
def test_each_job_runs_once_none_starves_and_flag_0_never_shares(policy):
    shared = 0
    for flags, savings in random_queues():
        by_window = window_turns(flags, lambda new, others, savings=savings: savings[new, list(others)])
        turns = list(paper_turns(flags) if policy == "paper" else by_window)
        assert sorted(place for turn in turns for place in turn) == list(range(len(flags)))
        assert all(number <= place for number, turn in enumerate(turns) for place in turn)
        pairs = [turn for turn in turns if len(turn) > 1]
        assert all(len(pair) == 2 and flags[pair[0]] and flags[pair[1]] for pair in pairs)
        assert policy == "paper" or all(savings[second, first] > 0 for first, second in pairs)
        shared += len(pairs)
    assert shared > 500


def test_the_papers_policy_is_its_queue_and_stack():
    for flags, _ in random_queues():
        queue, expected = deque(range(len(flags))), []
        while queue:
            turn, skipped = [queue.popleft()], []
            while flags[turn[0]] and queue and len(turn) < 2:
                (turn if flags[queue[0]] else skipped).append(queue.popleft())
            queue.extendleft(reversed(skipped))
            expected.append(tuple(turn))
        assert list(paper_turns(flags)) == expected


def test_the_window_is_bounded_and_beats_a_greedy_choice():
    savings = {(0, 1): 5, (0, 2): 4, (1, 3): 4, (0, WINDOW): 99}
    turns = window_turns([True] * 12, lambda new, others: [savings.get((old, new), -1) for old in others])
    assert list(turns)[:3] == [(0, 2), (1, 3), (4,)]


def test_contention_by_hand():
    assert predict(solo(100, 0.5), solo(40, 0.5)) == pytest.approx((100, 40, 1000 + 1000 + 400))
    assert predict(solo(100, 1), solo(40, 1)) == pytest.approx((140, 80, 140 * 30))
    halves = PairSetting(Setting(0.5), Setting(0.5))
    assert predict(solo(100, 1), solo(40, 0.5, burst=1), halves)[:2] == pytest.approx((200, 60))
    assert predict(solo(100, 0.5), solo(100, 0.05), PairSetting(frequency=0.5))[:2] == pytest.approx((200, 110))


def test_jobs_that_fill_the_machine_run_alone_and_long_light_ones_find_each_other():
    jobs = [known(100, 1), known(100, 1)]
    assert list(Planner(PLAIN).turns(jobs)) == [(0,), (1,)]
    assert list(Planner(PLAIN, policy="paper").turns(jobs)) == [(0, 1)]
    jobs = [known(1000), known(10), None, known(900), known(12)]
    assert list(Planner(PLAIN).turns(jobs)) == [(0, 3), (1, 4), (2,)]


def test_with_nothing_to_gain_the_settings_stay_the_jobs_own():
    assert Planner(PLAIN).tune(known(), known())[0] == DEFAULT


def test_frequency_is_lowered_for_jobs_that_wait_and_only_if_allowed():
    waiting = known(100, 0.01)
    waiting = replace(waiting, solo=replace(waiting.solo, joules=3000))
    assert Planner(PLAIN, frequencies=[1, 0.6]).tune(waiting, waiting)[0].frequency == 0.6
    assert Planner(PLAIN, frequencies=[1, 0.6]).tune(known(100, 0.9), known(100, 0.9))[0].frequency == 1


def test_no_setting_starves_a_job():
    assert len(known().settings()) == 2 * 2 * 2 * 3
    assert not any(setting.memory_gb for setting in known(machine_bytes=8 * GIB).settings())
    assert not any(setting.partitions for setting in known(shuffle_mb=5000).settings())
    assert known(properties=()).settings() == [OWN, Setting(0.5)]
    assert not known(peak_bytes=20 * GIB).fits()


def examples(machine=1.0):
    """Pairs in which few partitions save a fifth, as a machine so many times slower records them."""
    rng, job = np.random.default_rng(0), known(10)
    default, settings = np.array(predict(job.solo, job.solo)) * machine, job.settings()[:12]
    for first, second in rng.choice(settings, (60, 2)):
        own = [0.8 if setting.partitions else 1 for setting in (first, second)]
        factor = [*own, (max(own) + np.mean(own)) / 2]
        yield Example((job.solo, job.solo), PairSetting(first, second), Result(*default * factor), Result(*default))


@pytest.mark.parametrize("model", [ContentionModel, PaperMlp])
def test_a_model_learns_what_helps_whichever_machine_recorded_it(model):
    job, fitted = known(10), model([*examples(), *examples(3)])
    setting, result = Planner(fitted).tune(job, job)
    assert setting.first.partitions and setting.second.partitions
    assert result.cost.edp / predict(job.solo, job.solo).cost.edp == pytest.approx(0.64, abs=0.08)


def test_pairs_that_went_badly_teach_it_to_part_them():
    job = known()
    clash = Example((job.solo, job.solo), DEFAULT, Result(260, 260, 6000), weight=4)
    assert list(Planner(PLAIN).turns([job, job])) == [(0, 1)]
    assert list(Planner(ContentionModel([clash] * 20)).turns([job, job])) == [(0,), (1,)]


def test_leo_finds_the_new_applications_curve_from_three_points():
    rng, cores = np.random.default_rng(0), np.arange(1, 17)
    speeds = rng.uniform(1, 50, (12, 1)) * cores / (1 + rng.uniform(0.02, 0.3, (12, 1)) * (cores - 1))
    seen = speeds.copy()
    seen[-1, ~np.isin(cores, [1, 4, 12])] = np.nan
    assert leo.estimate(seen, reference=0) == pytest.approx(speeds[-1], rel=0.05)
