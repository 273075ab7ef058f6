import subprocess
from pathlib import Path

import pandas as pd
import pytest
from conftest import TUNEBOOK

from toolkit.cli import main
from toolkit.shipped import notebooks
from toolkit.views.reproduction import PAPERS


def opened_offline(browser, file):
    """The count of its figures, each of which must have been drawn, with a title on its axes of numbers."""
    with browser.new_context(offline=True) as context:
        page, problems = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(Path(file).absolute().as_uri())
        page.wait_for_function("[...document.querySelectorAll('.plotly-graph-div')].every(plot => plot._fullLayout)")
        assert not problems
        plots = page.locator(".plotly-graph-div")
        assert page.locator(".g-xtitle text").count() == plots.count()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return plots.count()


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduced")
    subprocess.run([*TUNEBOOK, "reproduce", "--output", folder, "--seeds", "2"], check=True)
    return folder


def test_every_page_of_a_reproduction_opens_offline(browser, reproduced):
    assert opened_offline(browser, reproduced / "index.html") == 0
    assert all(opened_offline(browser, reproduced / f"{name}.html") >= 5 for own in PAPERS.values() for name in own)
    assert opened_offline(browser, reproduced / "figures/gunther-fig-5.html") == 1


def test_the_index_links_to_every_figure_and_table(reproduced):
    wanted = [f"figures/gunther-fig-{number}.html" for number in ("1a", "1b", "2a", "2b", 3, 5, 6, 7)]
    wanted += [f"figures/a-plus-fig-{number}.html" for number in (2, 3, 4)]
    wanted += [f"tables/gunther-table-{number}.csv" for number in (1, 3, 4)] + ["tables/a-plus-table-4.csv"]
    index = (reproduced / "index.html").read_text()
    assert [file for file in wanted if f'href="{file}"' not in index or not (reproduced / file).exists()] == []


def test_each_claim_has_a_verdict_and_its_reason(reproduced):
    claims = pd.read_csv(reproduced / "claims.csv")
    assert list(claims) == ["paper", "claim", "published", "ours", "source", "verdict", "why"]
    assert set(claims.verdict) == {"holds", "differs", "untested"} and claims.claim.is_unique
    judged = claims[claims.verdict != "untested"]
    assert judged.notna().all(axis=None) and set(judged.source) == {"measured", "modelled"}
    assert not judged.ours.str.contains(r"\bnan\b").any()
    assert claims.why.notna().all() and set(claims.paper) == {"Gunther", "A+ Tuning"}


def test_a_second_reproduction_gives_the_same_numbers(reproduced):
    def numbers():
        return {file: file.read_bytes() for pattern in ("**/*.csv", "figures/*") for file in reproduced.glob(pattern)}

    first = numbers()
    assert main(["reproduce", "--output", str(reproduced), "--seeds", "2"]) == 0
    assert numbers() == first


@pytest.mark.parametrize("name", sorted(notebooks().keys() - {name for own in PAPERS.values() for name in own}))
def test_each_report_opens_offline_with_a_still_view(browser, name):
    assert main(["report", "--notebook", str(notebooks()[name]), "--output", "page.html"]) == 0
    assert opened_offline(browser, "page.html") >= 2
    assert '</div><p class="still">' in Path("page.html").read_text()
