import math
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from conftest import Scripted, bowl
from scipy import stats

import toolkit
from toolkit import Advice, InputError, Space, Tuner
from toolkit.cli import main
from toolkit.search import bayes
from toolkit.search.bayes import log_expected_gain
from toolkit.search.lattice import Lattice
from toolkit.search.surrogate import Observations, Surrogate, no_guides

GRID = {name: list(range(8)) for name in "abcd"}
START = dict.fromkeys(GRID, 0)


def cost(config, best=5):
    return 10 + sum((config[name] - best) ** 2 for name in GRID)


def trials_to_best(space=GRID, value=cost, advice=(), **options):
    """Averaged over seeds, with caps applied."""

    def search(seed):
        tuner = Tuner(space, start=dict.fromkeys(space, 0), seed=seed, **options)
        for count in range(1, 61):
            trial = tuner.ask()
            if (found := value(trial.config)) <= 11:
                break
            if trial.cap and found > trial.cap:
                tuner.tell(trial, status="capped")
            else:
                tuner.tell(trial, found, advice=advice if count == 1 else ())
        return count

    return np.mean([search(seed) for seed in range(5)])


def past(value, knobs=GRID):
    configs = [Space(knobs).draw(np.random.default_rng(i)) for i in range(40)]
    return pd.DataFrame([config | {"value": value(START | config)} for config in configs])


def fit(values, bounds):
    rng = np.random.default_rng(0)
    seen = Observations.of(np.arange(len(values))[:, None], np.array(values, float), np.array(bounds, float), rng)
    return Surrogate(Lattice(Space({"a": range(10)})), seen, no_guides, 1)


@pytest.mark.parametrize("mean", [-3, 0, 1, 8])
def test_expected_gain_equals_its_integral(mean):
    integral = stats.norm(mean, 2).expect(lambda x: -x, ub=0)
    assert math.exp(log_expected_gain(np.array(float(mean)), np.array(2.0))) == pytest.approx(integral, rel=1e-4)


def test_the_likelihoods_gradient_equals_its_slope():
    model, logs = fit([5, 4, 3, 4.5, 9], [np.nan] * 5), np.log([0.5, 0.2, 0.01])

    def likelihood(logs):
        model._solve(np.exp(logs))
        return stats.multivariate_normal(cov=np.linalg.inv(model._precision)).logpdf(model._values)

    slopes = [(likelihood(logs + step) - likelihood(logs - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    likelihood(logs)
    assert model._gradient() == pytest.approx(slopes, rel=1e-4)


def test_a_capped_run_is_a_bound_and_not_a_value():
    rising, rows = [10, 13, 17, np.nan], np.array([[2], [3]])
    above, capped = fit(rising, [np.nan] * 3 + [11]).predict(rows)[0]
    assert capped > above
    assert fit([10, 13, 17, 11], [np.nan] * 4).predict(rows)[0][1] < above


def test_it_keeps_away_from_where_runs_fail():
    tuner, failed = Tuner(GRID, start=START), 0
    for _ in range(30):
        trial = tuner.ask()
        failed += (fails := trial.config["a"] > 3)
        tuner.tell(trial, math.nan if fails else cost(trial.config))
    assert failed < 10
    assert tuner.best[1] <= 16


def test_knobs_that_do_nothing_cost_little():
    assert trials_to_best(GRID | {f"idle {i}": [0, 1, 2] for i in range(8)}) < 55


def test_the_cap_follows_the_best_finished_run():
    tuner = Tuner(GRID)
    trial = tuner.ask()
    assert trial.cap is None
    tuner.tell(trial, 100)
    tuner.tell(tuner.ask(), 50, status="capped")
    assert tuner.ask().cap == pytest.approx(115)


def test_good_advice_saves_trials_and_bad_advice_is_overturned():
    space = {name: [0, "p", "q", "r", "s", "t"] for name in GRID}

    def needle(config):
        return 10 + 5 * sum(level != "r" for level in config.values())

    assert trials_to_best(space, needle, [Advice(name, "r", 0.2) for name in GRID]) < trials_to_best(space, needle) / 3
    assert trials_to_best(advice=[Advice(name, 7, -0.4) for name in GRID]) < 50


def test_only_a_search_with_no_advice_keeps_a_margin(monkeypatch):
    def path(advice):
        tuner = Tuner(GRID, start=START)
        for _ in range(12):
            trial = tuner.ask()
            tuner.tell(trial, cost(trial.config), advice=advice)
            yield trial.config

    advice = [Advice("a", 5, 0.2)]
    advised, unadvised = list(path(advice)), list(path(()))
    monkeypatch.setattr(bayes, "MARGIN_PER_TRIAL", 0.1)
    assert list(path(advice)) == advised and list(path(())) != unadvised


def test_a_related_job_saves_trials_whatever_its_size_and_space():
    cold = trials_to_best()
    assert trials_to_best(history=[past(lambda config: 30 * cost(config))]) < 0.8 * cold
    other_space = {"a": [1, 4.5, 12], "b": range(9), "c": range(9), "only theirs": ["x", "y"]}
    assert trials_to_best(history=[past(cost, other_space)]) < cold
    assert trials_to_best(history=[past(lambda config: cost(config, best=0))]) < 2 * cold


@pytest.mark.parametrize("value", [0, -1, math.inf, "fast"])
def test_a_bad_value_in_the_history_is_named(value):
    history, engine = [pd.DataFrame({"a": [1, 2], "value": [3, value]})], Scripted()
    with pytest.raises(InputError, match="history"):
        Tuner(GRID, history=history)
    with pytest.raises(InputError, match="history"):
        toolkit.tune(engine, history=history, say=None)
    assert not engine.calls


def test_history_with_nothing_to_learn_from_is_harmless():
    useless = [pd.DataFrame({"z": [1], "value": [3]}), pd.DataFrame({"a": [1], "value": [math.nan]})]
    assert trials_to_best(history=useless) == trials_to_best()


def test_it_works_as_a_plain_optuna_sampler():
    study = optuna.create_study(sampler=toolkit.BayesSampler(space=Space(GRID)))
    study.optimize(lambda trial: cost({name: trial.suggest_int(name, 0, 7) for name in GRID}), n_trials=30)
    assert study.best_value <= 11
    with pytest.raises(InputError, match="positive values"):
        study.optimize(lambda trial: -1 - trial.suggest_int("a", 0, 7), n_trials=2)


def test_a_study_ends_by_itself_says_when_it_pays_and_can_go_on():
    space, said = {"a": range(1, 30), "b": ["x", "y"]}, []
    study = toolkit.tune(Scripted(), space=space, say=said.append)
    assert len(study.trials) < 30
    assert study.verdict.settings == {"a": 4, "b": "y"}
    assert any("expected to gain little" in line for line in said)
    spent = sum(record.run.seconds for record in study.records if record.outcome == "succeeded")
    assert f"pays for itself after {math.ceil(spent / 12)} runs" in study.verdict.notes[0]
    assert len(toolkit.tune(Scripted(), space=space, trials=35, say=None).trials) == 35


def test_a_study_learns_from_another_and_resumes_without_it():
    space = {"a": range(1, 30), "b": ["x", "y"]}
    earlier = toolkit.tune(Scripted(lambda config: 3 * bowl(config)), space=space, study="earlier", say=None)
    assert "capped" in set(earlier.trials.outcome)
    whole = toolkit.tune(Scripted(), space=space, study="whole", history=["earlier"], trials=6, say=None)
    assert whole.trials.value.iloc[:3].min() <= 11
    toolkit.tune(Scripted(), space=space, history=earlier, trials=2, say=None)
    resumed = toolkit.tune(Scripted(), space=space, trials=6, say=None)
    assert resumed.trials.a.equals(whole.trials.a)


def test_history_from_the_command_line(capsys):
    Path("other.csv").write_text("unrelated,value\n1,2\n")
    tune = ["tune", "--replay", "sort-grid", "--trials", "3", "--no-report", "--history"]
    assert main([*tune, "nowhere"]) == 2
    assert main([*tune, "mapreduce-sort", "--history", "other.csv"]) == 0
    assert "History 2 is not used" in capsys.readouterr().out
    assert len(toolkit.Study("study-sort-grid").plan.history[0]) == 288


def test_a_study_resumes_with_the_method_that_it_began_with():
    toolkit.tune(Scripted(), method="gunther", trials=3, say=None)
    assert toolkit.tune(Scripted(), trials=5, say=None).header.method == "gunther"


def test_a_study_takes_an_optuna_sampler():
    study = toolkit.tune(Scripted(), method=optuna.samplers.RandomSampler(seed=0), trials=12, say=None)
    assert (study.header.method, study.verdict.settings) == ("RandomSampler", {"a": 4, "b": "y"})
