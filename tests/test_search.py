import math
from functools import cache
from types import SimpleNamespace

import optuna
import pandas as pd
import pytest

from toolkit import GuntherSampler, InputError, Space, Tuner
from toolkit.search.gunther import parents, survivors
from toolkit.search.tuner import METHODS

GRID = {name: list(range(10)) for name in "abcd"}
every_method = pytest.mark.parametrize("method", METHODS)


def cost(config):
    return 1.0 + sum((value - 3) ** 2 for value in config.values())


def search(tuner, trials, value=cost):
    configs = []
    for _ in range(trials):
        trial = tuner.ask()
        tuner.tell(trial, value(trial.config))
        configs.append(trial.config)
    return configs


@every_method
def test_start_runs_first_and_nothing_runs_twice(method):
    start = {"a": 9, "b": 9, "c": 9, "d": 11}
    configs = search(Tuner(GRID, start=start, method=method), 80)
    assert configs[0] == start
    assert len({tuple(c.values()) for c in configs}) == 80


@every_method
def test_seed_decides(method):
    first, again, other = (search(Tuner(GRID, method=method, seed=seed), 20) for seed in (1, 1, 2))
    assert first == again != other


@every_method
@pytest.mark.parametrize("levels", [[1], [1, 2, 3], list(range(20))])
def test_used_up_space_repeats_the_best(method, levels):
    tuner = Tuner({"a": levels}, method=method)
    assert sorted(c["a"] for c in search(tuner, len(levels))) == levels
    assert tuner.exhausted
    assert tuner.ask().config == tuner.best[0] == {"a": min(3, levels[-1])}


@every_method
def test_constraints_conditions_and_failures(method):
    knobs = {"a": [1, 2, 3, 4], "on": [False, True], "b": {"values": [1, 2, 3], "when": {"on": True}}}
    tuner = Tuner(Space(knobs, constraints=["a + b <= 5"]), method=method)
    configs = search(tuner, 4 + 9, lambda config: math.nan)
    assert tuner.exhausted
    assert tuner.best is None
    assert all(c["a"] + c["b"] <= 5 if c["on"] else "b" not in c for c in configs)


@every_method
def test_resumed_search_is_the_same_search(method):
    storage = optuna.storages.InMemoryStorage()
    before = search(tuner := Tuner(GRID, method=method, storage=storage), 13)
    tuner.ask()
    after = search(Tuner(GRID, method=method, storage=storage), 12)
    assert before + after == search(Tuner(GRID, method=method), 25)


@every_method
def test_several_trials_at_once(method):
    tuner = Tuner(GRID, method=method)
    assert len({tuple(tuner.ask().config.values()) for _ in range(30)}) == 30


@cache
def best_on_a_bowl(method, seeds):
    return sum(min(map(cost, search(Tuner(GRID, method=method, seed=seed), 50))) for seed in range(seeds)) / seeds


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"random"}))
def test_it_beats_random_on_a_bowl(method):
    assert best_on_a_bowl(method, 3 if method in ("bayes", "tpe") else 12) < 0.9 * best_on_a_bowl("random", 40)


@every_method
def test_only_listed_configurations_are_offered(method):
    listed = [{"a": a, "b": (7 * a) % 10} for a in range(10)]
    tuner = Tuner(Space({"a": range(10), "b": range(10)}, only=listed), method=method)
    assert sorted(search(tuner, 10), key=lambda config: config["a"]) == listed


@every_method
def test_it_goes_on_after_capped_runs_and_without_a_knob(method):
    tuner = Tuner(GRID, method=method)
    search(tuner, 3)
    for _ in range(12):
        tuner.tell(tuner.ask(), 500, status="capped")
    tuner.fix({"d": 0})
    assert all(config.keys() == set("abc") for config in search(tuner, 12))


def test_any_optuna_sampler_obeys_the_space_and_sees_order():
    space = Space({"a": range(100), "codec": ["x", "y"]}, constraints=["a < 80"])
    tuner = Tuner(space, start={"a": 0, "codec": "x"}, method=optuna.samplers.TPESampler(seed=0))
    configs = search(tuner, 40, lambda config: 1 + abs(config["a"] - 60))
    assert len({tuple(config.values()) for config in configs}) == 40
    assert max(config["a"] for config in configs) < 80
    assert sum(abs(config["a"] - 60) < 12 for config in configs[20:]) > 12


def test_past_winners_follow_the_start():
    past = pd.DataFrame({"a": [1, 40, 2], "codec": ["x", "y", "x"], "value": [5, 2, math.nan]})
    tuner = Tuner({"a": [1, 2, 8], "codec": ["x", "y"]}, start={"a": 1, "codec": "x"}, history=[past], method="ga")
    assert search(tuner, 2, lambda config: 1.0)[1] == {"a": 8, "codec": "y"}


def test_gunther_beats_random_on_a_bowl():
    assert best_on_a_bowl("gunther", 20) < 0.8 * best_on_a_bowl("random", 20)


def members(*values):
    return [SimpleNamespace(value=value) for value in values]


def test_children_replace_the_two_weakest_only_if_fitter():
    assert [m.value for m in survivors(members(4, None, 2, 8, 9, 20), 4)] == [2, 4, 8, 9]
    assert [m.value for m in survivors(members(4, 6, 2, 8, 1, 3), 4)] == [1, 2, 3, 4]


def test_parents_come_in_order_from_above_the_mean():
    population = members(1, 1.1, 1.2, 1.3, 9, 9, 9, None)
    assert [[m.value for m in parents(population, pair)] for pair in range(3)] == [[1, 1.1], [1.2, 1.3], [1, 1.1]]
    assert [m.value for m in parents(members(1, 50, 60, 70), 1)] == [1, 50]


def test_siblings_are_a_one_point_crossover():
    space = Space({name: range(1000) for name in "abcd"})
    study = optuna.create_study(sampler=GuntherSampler(space=space, crossover=1, mutation=0))
    study.optimize(lambda trial: 1 + sum(trial.suggest_int(name, 0, 999) for name in "abcd"), n_trials=10)
    mother, father = (list(t.params.values()) for t in sorted(study.trials[:8], key=lambda t: t.value)[:2])
    children = [list(t.params.values()) for t in study.trials[8:]]
    assert children in [[mother[:cut] + father[cut:], father[:cut] + mother[cut:]] for cut in (1, 2, 3)]


def test_optimize_ends_on_a_used_up_space():
    study = optuna.create_study(sampler=GuntherSampler(space=Space({"a": [1, 2, 3]})))
    study.optimize(lambda trial: trial.suggest_int("a", 1, 3), n_trials=50)
    assert len(study.trials) == 3


def test_misuse_is_named():
    tuner = Tuner(GRID)
    trial = tuner.ask()
    for value in (None, 0, -1, math.inf):
        with pytest.raises(InputError, match="positive"):
            tuner.tell(trial, value)
    tuner.tell(trial, status="capped")
    with pytest.raises(InputError, match="not waiting"):
        tuner.tell(trial, 1.0)
    with pytest.raises(InputError, match="Did you mean 'gunther'"):
        Tuner(GRID, method="gunter")
    with pytest.raises(InputError, match="no value for b, c, d"):
        Tuner(GRID, start={"a": 1})
    with pytest.raises(InputError, match="constraints"):
        Tuner(Space({"a": [1, 2]}, constraints=["a > 5"])).ask()
