import json
import math
import re
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import toolkit
from toolkit import InputError, Space, Tuner
from toolkit.cli import main
from toolkit.engines.presets import MAP_SLOTS, REDUCE_SLOTS, REDUCES, SORT_MB
from toolkit.engines.replay import RecordedRun
from toolkit.engines.run import Run, Stage
from toolkit.intervals import geometric_mean
from toolkit.papers import claims, contests, dimensions, learned, searches, starfish, surfaces
from toolkit.papers.ablation import CHANGES, Ablated
from toolkit.papers.cases import JOBS, Case, cases
from toolkit.papers.recording import grid
from toolkit.shipped import DATA, notebooks

THUMB = {MAP_SLOTS: 2, REDUCE_SLOTS: 1, REDUCES: 1, SORT_MB: 100}
LEVELS = {MAP_SLOTS: [1, 2, 4], REDUCE_SLOTS: [1, 2], REDUCES: [1, 2, 4], SORT_MB: [2, 100]}


def made_up(seconds, folder="mapreduce-sort"):
    """A case whose times follow `seconds`, with 1% noise."""
    (folder := Path(folder).absolute()).mkdir(parents=True)
    rng, configs = np.random.default_rng(0), [dict(zip(LEVELS, row, strict=True)) for row in product(*LEVELS.values())]
    table = pd.DataFrame(configs).assign(value=[seconds(config) * rng.lognormal(0, 0.01) for config in configs])
    table.to_csv(folder / "runs.csv", index=False)
    counters = {"MAP_INPUT_RECORDS": 8000, "MAP_OUTPUT_RECORDS": 8000, "MAP_OUTPUT_BYTES": 40 << 20}
    stages = [
        Stage(name="map", seconds=4, tasks=8, busy_seconds=8, task_seconds=[1] * 8),
        Stage(name="reduce", seconds=3, tasks=1, busy_seconds=3, task_seconds=[3]),
    ]
    lines = [RecordedRun(c, Run(status="succeeded", seconds=1, counters=counters, stages=stages)) for c in configs]
    (folder / "runs.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(lines))
    (folder / "about.json").write_text(json.dumps({"complete": True, "rule of thumb": THUMB, "machine": {"cores": 2}}))
    return Case(folder)


def verdicts(found):
    return [claim.verdict for claim in found]


@pytest.mark.parametrize(("ours", "verdict"), [(0.21, "holds"), (0.44, "holds"), (0.19, "differs"), (0.46, "differs")])
def test_a_size_holds_within_a_factor(ours, verdict):
    assert claims.sized("", 0.3, ours, how="").verdict == verdict


@pytest.mark.parametrize(("gaps", "verdict"), [([1, 1.1], "holds"), ([1, 3], "differs"), ([-1, -1.1], "differs")])
def test_an_order_holds_only_outside_the_noise(gaps, verdict):
    assert claims.ahead("", "", geometric_mean(pd.Series(gaps)), how="").verdict == verdict


def test_the_surfaces_verdicts_follow_the_data():
    def tangled(config):
        best = {1: 1, 2: 4}[config[REDUCE_SLOTS]]
        return (1.9 if config[REDUCES] == 1 else 1 + config[REDUCES] / 40) * (
            (1.15 if config[SORT_MB] == 2 else 1) * (1 if config[MAP_SLOTS] == best else 2)
        )

    assert verdicts(surfaces.claims([made_up(tangled)])) == ["holds"] * 4
    smooth = made_up(lambda config: 10 + config[MAP_SLOTS] + config[REDUCE_SLOTS] + config[REDUCES], "b/mapreduce-sort")
    assert verdicts(surfaces.claims([smooth])) == ["differs"] * 4


def test_the_cost_model_counts_waves_and_spills():
    model = starfish.CostModel(case := made_up(lambda config: 10))
    own = model.seconds(THUMB)
    assert own == pytest.approx(case.thumb_seconds)
    assert model.seconds(THUMB | {MAP_SLOTS: 4}) == pytest.approx(own - 2)
    assert model.seconds(THUMB | {REDUCE_SLOTS: 2}) == pytest.approx(own)
    assert model.seconds(THUMB | {REDUCE_SLOTS: 2, REDUCES: 4}) == pytest.approx(own - 1.5)
    assert model.map_seconds(THUMB | {SORT_MB: 2}) == pytest.approx(1.5)
    assert model.pick() == THUMB | {MAP_SLOTS: 4, REDUCE_SLOTS: 2, REDUCES: 2}


def test_a_small_table_tests_the_learned_models_only_if_they_succeed():
    rng = np.random.default_rng(0)
    easy, noise = made_up(lambda c: 10 * c[MAP_SLOTS]), made_up(lambda c: rng.lognormal(), "b/mapreduce-sort")
    assert verdicts(learned.claims(learned.errors([easy], seeds=2))) == ["differs"]
    assert verdicts(learned.claims(learned.errors([noise], seeds=2))) == ["untested"]


@pytest.mark.parametrize("method", ["annealing", "pso", "powell"])
def test_a_direct_search_takes_the_tuners_steps(method):
    seen = contests.minimise(method, contests.RASTRIGIN, contests.rastrigin, seed=1, runs=25)
    start = contests.RASTRIGIN.untried((), np.random.default_rng([1, 3]))
    tuner = Tuner(contests.RASTRIGIN, start=start, method=method, seed=1)
    for value in seen:
        trial = tuner.ask()
        assert contests.rastrigin(trial.config) == value
        tuner.tell(trial, value)


def test_rastrigins_function():
    assert contests.rastrigin({"x": 0.0, "y": 0.0}) == 1
    assert contests.rastrigin({"x": 1.0, "y": 0.5}) == pytest.approx(22.25)


def test_each_change_can_be_undone():
    space = Space({name: range(4) for name in "abc"})

    def asked(method):
        tuner, configs = Tuner(space, method=method), []
        for _ in range(30):
            configs.append(space.key((trial := tuner.ask()).config))
            tuner.tell(trial, 1 + math.sumprod(configs[-1], (1, 4, 16)))
        return configs

    whole = asked("gunther")
    assert asked(Ablated(space=space, without=())) == whole
    for change in CHANGES:
        undone = asked(Ablated(space=space, without=[change]))
        assert undone[:6] == whole[:6] and undone != whole
        assert (len(set(undone)) < 30) == (change == "memory")


def test_a_table_that_a_search_can_use_up_tests_no_claim():
    small = [made_up(lambda config: 10 / config[REDUCES])]
    found = searches.claims(searches.race(small, seeds=2), small)
    assert set(verdicts(found)) == {"untested"}
    assert "only 36 configurations" in found[0].why


def test_a_second_testbed_is_compared_with_the_first():
    for job in JOBS:
        made_up(lambda config: 10, f"data/mapreduce-{job}")
        made_up(lambda config: 5 if config[REDUCES] == 4 else 10, f"data/testbeds/slow-disk/mapreduce-{job}")
    recorded = cases("data")
    assert [case.name for case in recorded[::4]] == ["sort, 2 cores", "sort, slow disk"]
    raced = pd.concat(searches.replayed(case, {"gunther": Tuner}, 2) for case in recorded)
    both = dimensions.both_ways(raced, recorded).sort_index()
    assert both.log[6, "gunther", "sort, slow disk"].tolist() == pytest.approx([math.log(0.5)] * 2, abs=0.05)
    assert both.log[2, "gunther", "sort, slow disk"].tolist() == pytest.approx([0, 0], abs=0.05)
    claim = dimensions.on_other_testbeds(dimensions.losses(both), recorded)
    assert claim.verdict == "holds" and "lost on slow disk" in claim.why


@pytest.mark.parametrize(("cores", "file"), [(1, "mapreduce-1-core"), (2, "mapreduce")])
def test_fresh_recordings_take_the_bundled_grids(cores, file):
    assert grid(cores).describe() == Space.load(DATA / f"spaces/{file}.toml").describe()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paper": "aplus"}, "Did you mean 'a-plus'"),
        ({"size": "tiny"}, "go with --live"),
        ({"live": True, "cluster": "yarn"}, "Add --paper gunther"),
        ({"data": "nowhere"}, "no folder"),
        ({"seeds": 1}, "at least 2"),
        ({}, "holds other files"),
    ],
)
def test_a_bad_reproduction_is_refused_and_nothing_is_lost(options, message):
    Path("index.html").write_text("mine")
    with pytest.raises(InputError, match=message):
        toolkit.reproduce(".", **options)
    assert [file.read_text() for file in Path().iterdir()] == ["mine"]


def test_copying_the_notebooks_out_keeps_changed_ones(capsys):
    assert main(["notebooks"]) == 0
    Path("notebooks/01_tour.ipynb").write_text("mine")
    Path("notebooks/05_race.ipynb").unlink()
    assert main(["notebooks"]) == 0
    assert Path("notebooks/01_tour.ipynb").read_text() == "mine"
    assert Path("notebooks/05_race.ipynb").read_bytes() == notebooks()["race"].read_bytes()
    assert "are left as they are" in capsys.readouterr().out


def test_imports_run_one_way():
    layers = ["logs", "nodes", "energy", "engines", "workloads", "classify", "search", "study", "colocate", "papers"]
    layers += ["views", "cli"]
    top = Path(toolkit.__file__).parent
    for place, layer in enumerate(layers[:-1]):
        text = "".join(file.read_text() for file in (top / layer).rglob("*.py"))
        assert not set(re.findall(r"(?:from|import) toolkit\.(\w+)", text)) & set(layers[place + 1 :]), layer
