import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from conftest import Scripted, bowl

import toolkit
from toolkit.cli import main
from toolkit.shipped import notebooks
from toolkit.study import analysis, racing
from toolkit.views import widgets
from toolkit.views.style import PLOT_MIME

HOSTILE = "</script><img src=x onerror=alert(1)>"


def body(path):
    return Path(path).read_text().rpartition("<body>")[2]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def script(config):
        if config["a"] == 6:
            return {"status": "failed", "seconds": 1, "reason": HOSTILE}
        return {"seconds": bowl(config), "output_records": None}

    engine = Scripted(script)
    engine.name, engine.command, engine.settings_file = HOSTILE, lambda c: f"run {HOSTILE}", lambda c: ("f.conf", "")
    space = {"a": [1, 2, 3, 4, 5, 6], "b": ["x", HOSTILE]}
    return toolkit.write_report(toolkit.tune(engine, study=tmp_path_factory.mktemp("s"), space=space, say=None))


def test_the_verdict_and_command_come_first_and_text_stays_text(report):
    page = body(report)
    parts = ["Confirmed gain", "run &lt;/script&gt;", "Output not verified", "best so far", "Which knobs", "The trials"]
    assert [page.index(part) for part in parts] == sorted(page.index(part) for part in parts)
    assert "<img src=x" not in report.read_text()
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=", page)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_figures_draw_with_no_network(report, tmp_path):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={tmp_path}", "--enable-logging=stderr", *["--no-sandbox"] * (os.geteuid() == 0)]
    shown = subprocess.run(["chromium", *flags, "--dump-dom", report.as_uri()], capture_output=True, text=True)
    assert shown.stdout.count('class="plot-container plotly"') == 4
    assert not re.search(r":CONSOLE.*source: file:", shown.stderr)
    assert 'data-title="Share' not in shown.stdout


def test_importance_finds_the_knob_that_matters():
    study = toolkit.tune(Scripted(lambda config: bowl(config | {"b": "y"})), say=None)
    assert analysis.importance(study)["a"] > 0.9


def test_moving_a_widget_draws_again():
    controls, output = widgets.explore_knobs(toolkit.tune(Scripted(), say=None)).children
    for knob in "ba":
        controls.children[0].value = knob
        assert output.outputs[0]["data"][PLOT_MIME]["layout"]["xaxis"]["title"]["text"] == knob


def test_the_essay_runs_on_a_replay():
    assert main(["report", "--notebook", "ga_search", "-p", "seeds", "3"]) == 0
    assert "middle half of 3 seeds" in body("ga_search.html")


def test_the_race_runs_on_any_table():
    Path("mine.csv").write_text("n,value\n" + "".join(f"{n},{10 + abs(n - 7)}\n" for n in range(20)))
    parameters = ["-p", "table", "mine.csv", "-p", "seeds", "2", "-p", "budget", "6", "-p", "methods", "bayes,pso"]
    assert main(["report", "--notebook", "race", *parameters]) == 0
    assert "middle half of 2 seeds (replayed from mine)" in body("race.html")


def test_the_race_follows_its_table_and_budget():
    tables = map(toolkit.Replay, ["sort-grid", "mapreduce-sort"])
    races = {table: racing.race(table, ["random"], budget=10, seeds=range(2)) for table in tables}
    controls, output = widgets.explore_races(races, budget=10).children
    controls.children[0].label, controls.children[1].value = "mapreduce-sort", 5
    drawn = output.outputs[0]["data"][PLOT_MIME]
    assert "mapreduce-sort" in drawn["layout"]["title"]["text"]
    assert 3 < max(drawn["data"][1]["x"]) <= 5


@pytest.mark.engine
def test_the_essay_runs_on_a_live_engine():
    parameters = {"job": "mapreduce/sort", "size": "tiny", "trials": "2", "pairs": "2", "seeds": "2", "study": "s"}
    options = [word for pair in parameters.items() for word in ("-p", *pair)]
    assert main(["report", "--notebook", "ga_search", *options]) == 0
    assert "the best so far (measured)" in body("ga_search.html")
    assert toolkit.Study("s/gunther").header.live


@pytest.mark.parametrize(
    ("name", "value", "message"), [("trails", "5", "Did you mean 'trials'"), ("seed", "x", "like 0")]
)
def test_a_mistyped_parameter_is_an_error(name, value, message, capsys):
    assert main(["report", "--notebook", "ga_search", "-p", name, value]) == 2
    assert message in capsys.readouterr().err


def test_a_mistyped_parameter_is_an_error_under_plain_papermill_too():
    command = [sys.executable, "-m", "papermill", notebooks()["ga_search"], "out.ipynb", "-p", "trails", "5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Did you mean 'trials'" in done.stderr


@pytest.mark.parametrize("path", notebooks().values(), ids=lambda path: path.stem)
def test_notebooks_are_committed_without_outputs(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, as_version=4).cells)


def test_help_loads_no_heavy_library():
    code = "import sys, toolkit.cli; sys.exit(len({'numpy', 'pandas', 'optuna'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
