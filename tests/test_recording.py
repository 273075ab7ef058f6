import json
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from conftest import Scripted, bowl

import toolkit
from toolkit.cli import main
from toolkit.engines import presets
from toolkit.engines.replay import recordings
from toolkit.study import recording

GRID = {"a": list(range(1, 16)), "b": ["x", "y"]}


def record(engine, **options):
    return pd.read_csv(toolkit.record(engine, **{"output": "r", "space": GRID, "say": None} | options))


def test_the_whole_grid_is_shuffled_with_references_and_repeats_of_the_best_tenth():
    table = record(Scripted())
    points = list(zip(table.a, table.b, strict=True))
    assert points[0] == points[20] == points[-1] == (1, "x")
    assert points[1:20] != sorted(points[1:20])
    counts = Counter(points)
    assert len(counts) == 30
    assert {point: n for point, n in counts.items() if n > 1} == {(1, "x"): 3, (3, "y"): 4, (4, "y"): 4, (5, "y"): 4}
    assert list(table.value) == [bowl({"a": a, "b": b}) for a, b in points]
    assert json.loads(Path("r/about.json").read_text())["complete"]


def test_an_interrupted_recording_is_a_table_and_resumes_to_the_same_one():
    def script(config):
        if len(first.calls) == 9:
            raise KeyboardInterrupt
        return bowl(config)

    with pytest.raises(KeyboardInterrupt):
        record(first := Scripted(script))
    assert len(toolkit.Replay("r").table) == 8
    assert not json.loads(Path("r/about.json").read_text())["complete"]
    resumed = record(second := Scripted())
    assert len(second.calls) == len(resumed) - 8
    assert resumed.equals(record(Scripted(), output="whole"))


def test_a_run_that_fails_or_writes_other_output_has_no_value():
    faults = {2: {"status": "failed", "seconds": 1, "reason": "Out of memory."}, 3: {"seconds": 1, "output_records": 9}}
    table = record(Scripted(lambda config: faults.get(config["a"], 10)), repeats=0)
    assert set(table.a[table.value.isna()]) == {2, 3}
    assert toolkit.Replay("r").run({"a": 2}).reason == "Out of memory."
    assert toolkit.Replay("r").run({"a": 3}).status == "failed"


def test_a_sample_obeys_the_space_and_holds_the_rule_of_thumb():
    engine = Scripted(lambda config: {"seconds": 5, "cores": 8})
    engine.start |= {presets.MAP_SLOTS: 1}
    knobs = {"a": range(1, 999), "b": {"values": ["x", "y"], "when": {"a": 1}}, presets.MAP_SLOTS: [1, 4, 8, 16]}
    table = record(engine, space=toolkit.Space(knobs, constraints=["a < 500"]), points=10, repeats=0)
    assert table.iloc[1].tolist() == [1, "x", 8, 5]
    assert len(table) == 11
    assert table.a.max() < 500
    assert len(toolkit.tune(toolkit.Replay("r"), trials=20, say=None).trials) == 10


def test_what_cannot_be_resumed_is_refused_and_kept(monkeypatch):
    before = record(Scripted())
    with pytest.raises(toolkit.InputError, match="different space"):
        record(Scripted(), space={"a": [1, 2]})
    with monkeypatch.context() as patch:
        patch.setattr(recording.local, "describe", lambda: {"cores": 99})
        with pytest.raises(toolkit.InputError, match="another machine"):
            record(Scripted())
    shutil.rmtree("r/study")
    with pytest.raises(toolkit.InputError, match="no `study` to resume"):
        record(Scripted())
    assert pd.read_csv("r/runs.csv").equals(before)


def test_a_large_space_needs_a_number_of_points():
    with pytest.raises(toolkit.InputError, match="--points"):
        record(engine := Scripted(), space={"a": range(1, 5000)})
    assert len(engine.calls) <= 1


def test_damaged_details_are_named():
    record(Scripted())
    Path("r/runs.jsonl").write_text("{")
    with pytest.raises(toolkit.InputError, match=r"runs\.jsonl is damaged"):
        toolkit.Replay("r")


@pytest.mark.engine
def test_a_replay_shows_what_the_real_run_did(count):
    Path("space.toml").write_text('[knobs]\n"mapreduce.task.io.sort.mb" = [10, 100]')
    assert main(["record", "--output", "r", "--space", "space.toml", "--repeats", "0", "--", *count()]) == 0
    run = toolkit.Replay("r").run({"mapreduce.task.io.sort.mb": 10})
    assert run.counters["MAP_INPUT_RECORDS"] == 100
    assert [stage.name for stage in run.stages] == ["map", "reduce"]
    assert 0 < run.stages[0].task_seconds[0] < run.seconds
    assert str(Path.cwd()) not in Path("r/runs.jsonl").read_text() + Path("r/about.json").read_text()


@pytest.mark.parametrize("name", sorted(recordings().keys() - {"sort-grid"}))
def test_a_bundled_recording_is_whole(name):
    about, table = json.loads(recordings()[name].with_name("about.json").read_text()), toolkit.Replay(name)
    assert about["complete"]
    assert about["machine"] and about["versions"]["java"]
    assert len(table.table) == (288 if name.startswith("mapreduce") else 100)
    assert table.run(about["rule of thumb"]).status == "succeeded"
    runs = [run for run in map(table.run, table.offers()) if run.status == "succeeded"]
    assert all(run.counters and run.stages for run in runs)
