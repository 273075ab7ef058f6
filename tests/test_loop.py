import random
from collections import Counter

import pytest
from conftest import Scripted, bowl

from toolkit import InputError, TunebookError, tune
from toolkit.study.confirm import gain_interval

BEST = {"a": 4, "b": "y"}


def test_baseline_first_then_a_forecast_then_an_interleaved_confirmation():
    engine, said = Scripted(), []
    study = tune(engine, trials=12, say=said.append)
    assert engine.calls[0] == {}
    assert "12 confirmation runs" in said[2]
    assert "for the study" in said[2]
    assert [bool(call) for call in engine.calls[12:]] == [False, True, True, False] * 3
    assert (study.verdict.kind, study.verdict.settings) == ("gain", BEST)
    assert study.verdict.gain == pytest.approx(1 - 10 / 22)
    assert len(set(engine.ids)) == len(engine.ids)


def test_interval_matches_a_worked_example():
    # Log ratios -0.1, -0.2, -0.3: mean -0.2, standard error 0.1 / sqrt(3), and t = 4.303 for 2 degrees of freedom.
    interval = gain_interval([1, 1, 1], [0.904837, 0.818731, 0.740818])
    assert interval == pytest.approx((0.18127, -0.04961, 0.36136), abs=1e-4)


def test_a_flat_job_is_rarely_given_a_gain():
    rng = random.Random(0)
    engine = Scripted(lambda config: rng.lognormvariate(2, 0.05))
    kinds = Counter(tune(engine, study=f"s{seed}", trials=6, seed=seed, say=None).verdict.kind for seed in range(40))
    assert kinds["no significant gain"] >= 37


@pytest.mark.parametrize("fault", [{"status": "failed", "reason": "Boom."}, {"output_records": 9}])
@pytest.mark.parametrize("good_runs", [0, 3])
def test_a_configuration_that_ever_went_wrong_cannot_win(fault, good_runs):
    def script(config):
        return {"seconds": 1} | fault if config == BEST and engine.calls.count(BEST) > good_runs else bowl(config)

    study = tune(engine := Scripted(script), say=None)
    assert study.verdict.kind == "gain"
    assert study.verdict.settings["a"] in (3, 5)
    assert study.runs.reason.dropna().str.contains("Boom|wrote 9 records").any()


def test_no_counts_means_output_not_verified():
    study = tune(Scripted(lambda config: {"seconds": bowl(config), "output_records": None}), say=None)
    assert study.verdict.notes[-1].startswith("Output not verified")


def test_cached_reads_are_rechecked_once_and_are_no_change_of_input():
    study = tune(Scripted(lambda c: {"seconds": bowl(c), "input_records": 10_000 + c["a"]}), say=None)
    assert (study.runs.role == "recheck").sum() == 1
    assert study.verdict.settings == BEST


def test_input_that_moves_stops_the_study():
    engine = Scripted(lambda c: {"seconds": bowl(c), "input_records": 100 + (len(engine.calls) > 3)})
    with pytest.raises(TunebookError, match="input changed"):
        tune(engine, say=None)
    assert (len(engine.calls), engine.calls[-1]) == (5, {})


@pytest.mark.parametrize(("stoppable", "limit", "outcome"), [(True, 33, "capped"), (False, 300, "hung")])
def test_a_slow_run_is_capped_only_where_allowed(stoppable, limit, outcome):
    engine = Scripted(lambda config: 1000 if config["a"] == 6 else bowl(config), stoppable=stoppable)
    trials = tune(engine, method="random", say=None).trials
    assert (engine.caps[0], engine.caps[1], engine.caps[-1]) == (None, limit, 300)
    assert set(trials[trials.a == 6].outcome) == {outcome}
    assert trials[trials.a == 6].value.isna().all()


def test_a_hung_run_on_a_cluster_stops_the_study_and_says_so():
    engine, said = Scripted(lambda c: {"seconds": 10 if c == engine.start else 1000, "traits": []}, stoppable=False), []
    with pytest.raises(TunebookError, match="hung"):
        tune(engine, say=said.append)
    assert "still running on the cluster" in said[-1]


def test_an_overridden_knob_is_named_and_left_out():
    def script(config):
        ineffective = {"b": "the job sets it to x"} if config["b"] == "y" else {}
        return {"seconds": bowl(config | {"b": "x"}), "ineffective": ineffective}

    engine, said = Scripted(script), []
    study = tune(engine, say=said.append)
    assert "Left out b: the job sets it to x." in said
    assert sum("b" in call for call in engine.calls) == 1
    assert study.verdict.settings == {"a": 4}


def priced(config):
    seconds = 60 / config["a"] + 10
    return {"seconds": seconds, "core_seconds": config["a"] * seconds, "gb_seconds": 8 * seconds * (config["b"] == "x")}


@pytest.mark.parametrize(
    ("options", "kind", "settings"),
    [
        ({}, "gain", {"b": "y"}),
        ({"core_price": 0, "gb_price": 1, "deadline": 21}, "gain", {"a": 6, "b": "y"}),
        ({"core_price": 1, "gb_price": 0.001, "deadline": "31s"}, "deadline met", {"a": 3, "b": "y"}),
        ({"deadline": 5}, "no significant gain", {}),
    ],
)
def test_cost_with_prices_and_a_deadline(options, kind, settings):
    def script(config):
        return priced(config) | {"gb_seconds": priced(config)["gb_seconds"] or 1}

    verdict = tune(Scripted(script), objective="cost", say=None, **options).verdict
    assert (verdict.kind, verdict.settings) == (kind, settings)


def test_a_time_budget_covers_the_confirmation(monkeypatch):
    clock = [0.0]

    def script(config):
        clock[0] += bowl(config)
        return bowl(config)

    monkeypatch.setattr("toolkit.study.runner.time.monotonic", lambda: clock[0])
    study = tune(Scripted(script), time="5min", say=None)
    assert 270 < clock[0] <= 300
    assert study.verdict.kind == "gain"
    with pytest.raises(InputError, match=r"need 2\.9 min"):
        tune(Scripted(script), study="short", time=100, say=None)


@pytest.mark.parametrize(
    "options",
    [{"trials": 1}, {"pairs": 1}, {"objective": "speed"}, {"core_price": 1}, {"objective": "cost", "gb_price": 1}],
)
def test_bad_options_are_refused_before_anything_runs(options):
    with pytest.raises(InputError):
        tune(engine := Scripted(), **options)
    assert not engine.calls
