from pathlib import Path

import numpy as np
import pytest

from toolkit import InputError, Knob, Space, gunther_space
from toolkit.units import duration

FILE = """
constraints = ["spark.executor.memory * spark.executor.instances <= 8g"]
[knobs]
"spark.executor.memory" = { low = "1g", high = "8g", log = true }
spark.executor.instances = [1, 2, 4]
"codec" = ["lz4", "zstd"]
"level" = { values = [1, 3], when = { codec = "zstd" } }
"""


def everything(space):
    tried, rng, configs = set(), np.random.default_rng(0), []
    while config := space.untried(tried, rng):
        tried.add(space.key(config))
        configs.append(space.active(config))
    return configs


@pytest.mark.parametrize(
    ("arguments", "levels"),
    [
        ({"low": 100, "high": 260, "step": 50}, (100, 150, 200, 250)),
        ({"low": 0.1, "high": 0.3, "step": 0.1}, (0.1, 0.2, 0.3)),
        ({"low": 4, "high": 64, "log": True}, (4, 8, 16, 32, 64)),
        ({"low": "512m", "high": "2g", "count": 4}, ("512m", "1g", "1536m", "2g")),
        ({"low": "1g", "high": "2g", "log": True, "count": 3}, ("1g", "1448m", "2g")),
        ({"low": "500ms", "high": "2s", "log": True}, ("500ms", "1s", "2s")),
    ],
)
def test_ranges(arguments, levels):
    assert Knob.between("k", **arguments).levels == levels


def test_numbers_and_sizes_are_ordered_and_text_is_not():
    assert Knob("k", ["2g", "512m", "1G"]).levels == ("512m", "1G", "2g")
    assert Knob("k", np.array([3, 1])).levels == (1, 3)
    assert Knob("k", ["zstd", "lz4"]).levels == ("zstd", "lz4")


def test_a_start_is_matched_to_its_level_or_added():
    space = Space({"memory": ["2g", "4g"], "n": [1, 4], "on": [False, True]})
    space, start = space.including({"memory": "4096M", "n": "2", "on": "TRUE"})
    assert start == {"memory": "4g", "n": 2, "on": True}
    assert space.knobs["n"].levels == (1, 2, 4)


@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")])
def test_file_with_units_constraint_and_condition(text):
    Path("space.toml").write_text(text)
    configs = everything(Space.load("space.toml"))
    assert len(configs) == (4 + 3 + 2) * 3
    assert all(int(c["spark.executor.memory"][:-1]) * c["spark.executor.instances"] <= 8 for c in configs)
    assert all(("level" in c) == (c["codec"] == "zstd") for c in configs)


def test_description_makes_the_same_space():
    Path("space.toml").write_text(FILE)
    space = Space.load("space.toml")
    assert everything(Space(**space.describe())) == everything(space)


def test_constraints_see_a_fixed_knob():
    space = Space({"a": [1, 2, 3], "b": [1, 2, 3]}, constraints=["a + b <= 4"]).fixing({"b": 2})
    assert sorted(c["a"] for c in everything(space)) == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[knobs]\na = []", "0 values"),
        ("[knobs]\na = 3", "list of values"),
        ("[knobs]\na = { low = 1, hihg = 2 }", "hihg"),
        ("[knobs]\na = { low = '1g', high = 2 }", "all sizes"),
        ("[knobs]\na = { low = 0, high = 2, log = true }", "low > 0"),
        ("[knobs]\na = { low = 1, high = 1000000000000, step = 1 }", "10,000"),
        ("[knobs]\na = { values = [1], when = { b = 1 } }", "Unknown knob"),
        ("[knobs]\nb = [1]\na = { values = [1], when = { b = 2 } }", "never"),
        ("[knobs]\nb = { values = [1], when = { a = 1 } }\na = { values = [1], when = { b = 1 } }", "each other"),
        ("constraints = ['alpha < 2']\n[knobs]\nalpa = [1]", "Did you mean 'alpa'"),
        ("constraints = ['a ** a < 2']\n[knobs]\na = [1]", "comparison"),
        ("constraints = ['__import__(1)']\n[knobs]\na = [1]", "Unknown knob"),
        ("[knobs]\na = [1]\nconstraints = ['a < 2']", "above"),
        ("[knobs\n", "line 1"),
    ],
)
def test_bad_files_name_the_cause(text, message):
    Path("space.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Space.load("space.toml")


def test_gunthers_table_2():
    assert [len(knob.levels) for knob in gunther_space().knobs.values()] == [11, 11, 4, 9, 2, 2]
    assert gunther_space(16).knobs["mapreduce.job.reduces"].levels == (64, 128, 192, 256)


def test_durations():
    assert [duration(text) for text in (90, "90s", "10m", "10 min", "1h30m")] == [90, 90, 600, 600, 5400]
    for text in ("soon", "-5", "0", "5 parsecs"):
        with pytest.raises(InputError):
            duration(text)
