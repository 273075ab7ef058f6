import json
from pathlib import Path

import pytest

import toolkit
from toolkit.engines.replay import recordings

CLEAN = "n,on,value\n1,false,10.5\n2,false,8\n2,true,\n4,true,3.25\n2,false,6\n"


def replay(text):
    Path("table.csv").write_text(text, newline="")
    return toolkit.Replay("table.csv")


def test_repeats_failures_and_caps():
    table = replay(CLEAN)
    assert table.run({"n": 2}).seconds == 7
    assert table.run({"n": 2, "on": True}).status == "failed"
    assert table.run({}, 5).status == "capped"
    with pytest.raises(toolkit.InputError, match="holds no run"):
        table.run({"n": 4})


@pytest.mark.parametrize("method", ["gunther", "random"])
def test_only_recorded_configurations_are_offered(method):
    study = toolkit.tune(replay(CLEAN), method=method, say=None)
    assert len(study.trials) == 4
    assert (study.verdict.kind, study.verdict.settings) == ("not confirmed", {"n": 4, "on": True})


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Sort runs,,\n\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("value", "Value").replace("true", "TRUE"),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_as_people_save_it(text):
    assert replay(text).table.equals(replay(CLEAN).table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("n,value\n", "no runs"),
        ("n,n,value\n1,1,1", "two columns"),
        ("n,value\n1,2\n1,fast", "line 3: the value 'fast'"),
        ("n,value\n1,2,3", "line 2: it has 3 fields"),
        ("n;value\n1;1,234", "decimal comma or a thousands"),
    ],
)
def test_a_bad_table_names_the_cause(text, message):
    with pytest.raises(toolkit.InputError, match=message):
        replay(text)


@pytest.mark.parametrize("text", ["1,203.25", "1.203,25", "1 203,25"])
def test_thousands_separators_where_they_are_not_ambiguous(text):
    assert replay(f"n;value\n1;{text}\n").run({}).seconds == 1203.25


def test_the_sort_grid_is_whole_and_says_where_it_is_from():
    assert toolkit.Replay("sort-grid").table.value.count() == 96
    about = json.loads(recordings()["sort-grid"].with_name("about.json").read_text())
    assert {"machine", "java", "hadoop", "command"} <= about.keys()
