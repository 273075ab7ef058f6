from pathlib import Path

import pytest
from conftest import Scripted
from pytest import approx

import toolkit
from toolkit.cli import main
from toolkit.energy.meter import Energy
from toolkit.study.energy_tables import time_and_energy, winners
from toolkit.views import energy_figures, widgets
from toolkit.views.style import PLOT_MIME

SECONDS_AND_JOULES = {1: (20, 900), 2: (16, 400), 3: (12, 450), 4: (10, 600), 5: (9.5, 800), 6: (14, 700)}


class Metered(Scripted):
    def __init__(self, by="a meter", dies_at=None):
        super().__init__(self.answer)
        self.by, self.dies_at = by, dies_at

    def answer(self, config):
        seconds, joules = SECONDS_AND_JOULES[config["a"]]
        figures = {"problem": "It died."} if len(self.calls) == self.dies_at else {"joules": joules, "idle_watts": 20}
        return {"seconds": seconds, "energy": Energy(source="measured", by=self.by, **figures)}

    def energy_origin(self):
        return f"measured by {self.by}"


def tune(engine, objective, say=None, **options):
    options = {"space": {"a": range(1, 7)}, "trials": 6, "pairs": 2} | options
    return toolkit.tune(engine, study="s", objective=objective, say=say, **options)


@pytest.mark.parametrize(("objective", "best"), [("energy", 2), ("edp", 3), ("ed2p", 4)])
def test_each_objective_has_its_own_winner(objective, best):
    verdict = tune(Metered(), objective).verdict
    assert verdict.settings == {"a": best}
    assert f"less measured {objective}" in verdict.summary.lower()


def test_a_run_is_stopped_only_once_idle_watts_alone_would_lose():
    tune(engine := Metered(), "edp")
    assert engine.caps[1] == approx((1.15 * 900 * 20 / 20) ** 0.5)


def test_the_front_and_its_winners():
    study = tune(Metered(), "energy")
    table = time_and_energy(study)
    assert table.changes[table.front].tolist() == ["a=5", "a=4", "a=3", "a=2"]
    assert winners(table).changes.to_dict() == {"time": "a=5", "energy": "a=2", "edp": "a=3", "ed2p": "a=4"}
    assert study.trials.loc[0, ["joules", "active_joules", "edp", "source"]].tolist() == [900, 500, 18000, "measured"]
    assert "measured" in energy_figures.front(study).layout.yaxis.title.text


def test_a_dead_meter_stops_the_study_and_blames_no_configuration():
    with pytest.raises(toolkit.TunebookError, match="It died"):
        tune(Metered(dies_at=3), "energy")
    study = tune(Metered(), "energy")
    assert study.trials.outcome.tolist() == ["succeeded"] * 6 and study.verdict.settings == {"a": 2}


def test_a_study_of_time_goes_on_without_the_figure():
    said = []
    study = tune(Metered(dies_at=1), "time", said.append)
    assert "It died." in said and study.trials.joules.isna()[0] and study.verdict.settings == {"a": 5}


def test_a_study_of_energy_refuses_another_meter():
    tune(Metered(), "energy", trials=3)
    with pytest.raises(toolkit.InputError, match="measured by a meter"):
        tune(Metered("another"), "energy")


def test_a_study_of_time_shows_only_its_first_meter():
    tune(Metered(), "time", trials=2)
    study = tune(Metered("another"), "time")
    assert study.trials.joules.notna().sum() == len(time_and_energy(study)) <= 2


def test_a_table_with_no_energy_is_refused():
    with pytest.raises(toolkit.TunebookError, match="no energy"):
        toolkit.tune(toolkit.Replay("sort-grid"), study="s", objective="edp", say=None)


@pytest.mark.engine
def test_a_real_job_is_tuned_for_measured_edp(count):
    Path("space.toml").write_text('[knobs]\n"mapreduce.task.io.sort.mb" = [10, 100]\n')
    options = ["--objective", "edp", "--watts-command", "echo 100", "--space", "space.toml", "--pairs", "2"]
    assert main(["tune", "--study", "s", "--no-report", *options, "--", *count()]) == 0
    study = toolkit.Study("s")
    baseline = study.records[0].run
    assert study.trials.value[0] == approx(100 * baseline.seconds**2, rel=0.02)
    assert baseline.usage.cpu_seconds > 0.3 and baseline.usage.peak_memory_bytes > 50e6
    assert study.header.objective.label == "measured EDP (J s)"


def test_a_recording_is_tuned_for_energy():
    study = toolkit.tune(toolkit.Replay("mapreduce-terasort"), study="s", objective="edp", trials=8, say=None)
    assert "less modelled EDP" in study.verdict.summary
    assert set(study.trials.source.dropna()) == {"modelled"}


def test_a_replayed_energy_belongs_to_its_time():
    table = time_and_energy(toolkit.Replay("mapreduce-terasort"))
    assert (table.joules / table.seconds).between(0.9, 4.04).all()  # The idle and full watts of its model.


def test_the_slider_moves_the_winner():
    controls, output = widgets.explore_delay(tune(Metered(), "energy")).children
    for power, seconds in ((0, 16), (2, 10)):
        controls.children[0].value = power
        assert output.outputs[0]["data"][PLOT_MIME]["data"][-1]["x"] == [seconds]


def test_the_essay_runs():
    assert main(["report", "--notebook", "energy"]) == 0
    page = Path("energy.html").read_text()
    assert "Power over time (modelled)" in page and "<th>ed2p</th>" in page
