import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import toolkit
from toolkit import Clusters, InputError
from toolkit.classify.clusters import MAX_PROFILES, UNLIKE
from toolkit.cli import main
from toolkit.views import widgets
from toolkit.views.style import PLOT_MIME

KINDS = {"C": (0.9, 1e8, 1e4), "M": (0.8, 2e10, 1e4), "I": (0.1, 1e8, 9e8), "H": (0.9, 1e8, 9e8)}


def made_up(kinds, each=4):
    rng = np.random.default_rng(0)
    rows = [np.multiply(KINDS[kind], rng.uniform(0.9, 1.1, 3)) for kind in kinds for _ in range(each)]
    table = pd.DataFrame(rows, columns=["cpu", "memory_bytes", "read_bytes_per_second"])
    return table.assign(cores=4, written_bytes_per_second=0)


@pytest.mark.parametrize("kinds", ["CMIH", "CI", "M"])
def test_a_set_gets_only_the_classes_that_it_holds(kinds):
    clusters = Clusters(made_up(kinds))
    assert "".join(clusters.classes) == "".join(kind * 4 for kind in kinds)
    assert clusters.numbers.max() == len(kinds)


def test_a_stranger_is_unlike_any_known():
    clusters = Clusters(made_up("CI"))
    assert [clusters.classify(row) for _, row in made_up("CMI", 1).iterrows()] == ["C", UNLIKE, "I"]


def test_with_counters_m_means_cache_misses_and_without_a_footprint():
    profiles = made_up("CM").assign(ipc=[0.3] * 4 + [2] * 4, llc_mpki=[30] * 4 + [0.2] * 4)
    counted = Clusters(profiles)
    assert ("".join(counted.classes), counted.meaning("M")) == ("MMMMCCCC", "M (memory-bound)")
    shared = counted.sharing(new := made_up("M", 1).iloc[0])
    assert shared.features == ["CPU use", "memory footprint", "disk I/O"]
    assert "footprint only" in shared.meaning(counted.classify(new))


@pytest.mark.parametrize(
    "profiles",
    [made_up("C", 1), made_up("C", MAX_PROFILES + 1), made_up("C").assign(cpu=90), pd.DataFrame({"x": [1, 2]})],
)
def test_bad_profiles_are_refused(profiles):
    with pytest.raises(InputError):
        Clusters(profiles)


def test_the_recorded_programs_are_classed_as_built_when_left_out():
    programs = toolkit.known_profiles().dropna(subset="built_as")
    assert programs.built_as.value_counts().to_dict() == dict.fromkeys("CMIH", 3)
    assert (Clusters(programs).leave_one_out() == programs.built_as).mean() >= 0.9


def test_a_profile_from_dstat_and_perf(capsys):
    Path("d.csv").write_text("total cpu usage,,dsk/total,\nusr,sys,read,writ\n1,1,0,0\n4,30,9e8,0\n6,30,7e8,0\n")
    Path("p.csv").write_text("2000,,cycles,10,100.00\n3000,,instructions,10,100.00\n6,,cache-misses,10,100.00\n")
    profile = toolkit.read_profile("d.csv", cores=4, perf="p.csv").dropna().to_dict()
    assert profile == pytest.approx(
        {
            "cores": 4,
            "cpu": 0.05,
            "read_bytes_per_second": 8e8,
            "written_bytes_per_second": 0,
            "ipc": 1.5,
            "llc_mpki": 2,
        }
    )
    assert main(["classify", "--dstat", "d.csv", "--cores", "4"]) == 0
    assert capsys.readouterr().out == "I (I/O-bound)\nJudged by its measured CPU use, disk I/O.\n"


def test_a_command_is_classed_unless_it_fails(capfd):
    assert main(["classify", "--", sys.executable, "-c", "raise SystemExit(4)"]) == 4
    assert main(["classify", "--", "sleep", "0.2"]) == 0
    assert capfd.readouterr().out.startswith(UNLIKE)


def test_the_slider_moves_the_cut():
    controls, output = widgets.explore_cut(Clusters(made_up("CMIH"))).children
    assert output.outputs[0]["data"][PLOT_MIME]["layout"]["title"]["text"].startswith("4 clusters")
    controls.children[0].value = 1.5
    assert output.outputs[0]["data"][PLOT_MIME]["layout"]["title"]["text"].startswith("1 cluster")


def test_the_essay_runs():
    assert main(["report", "--notebook", "clustering", "-p", "command", "sleep 0.2"]) == 0
    page = Path("clustering.html").read_text()
    assert "at a cut of 0.35" in page and "<th>sleep 0.2</th>" in page
