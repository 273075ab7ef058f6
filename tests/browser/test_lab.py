import pytest
from conftest import processes_of
from lab import running_lab

import toolkit
from toolkit.shipped import notebooks


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab"), browser) as lab:
        yield lab


@pytest.fixture
def lab(server):
    yield server
    server.close()


@pytest.mark.parametrize("name", notebooks())
def test_each_control_changes_its_figure(lab, name):
    lab.open(name, seeds=2)
    lab.run_all()
    assert not lab.errors()
    assert [lab.move(box, control) for box, control in lab.controls()]


def test_a_live_search_draws_as_it_goes_and_stops(lab, tmp_path):
    lab.open("ga_search", job="mapreduce/sort", size="tiny", study=str(tmp_path), trials=500, seeds=2)
    lab.command("notebook:run-all-cells", wait=False)
    for search in ("random", "gunther"):
        box = lab.page.locator(".widget-vbox:has(button:enabled:text('Stop'))")
        box.scroll_into_view_if_needed()
        box.locator(".js-plotly-plot .point").nth(1).wait_for(state="attached")
        box.get_by_role("button", name="Stop").click()
        lab.page.get_by_text("Stopped. Run this cell again").nth(int(search == "gunther")).wait_for()
        study = toolkit.Study(tmp_path / search)
        assert len(study.trials) >= 2 and not study.verdict and not processes_of(study.header.id)
    lab.page.get_by_text("share of seeds that converged").wait_for()
    assert not lab.errors()
