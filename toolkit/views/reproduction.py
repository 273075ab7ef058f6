"""`toolkit.reproduce`: runs the papers' notebooks, and writes their figures, tables and verdicts."""

import io
from functools import partial
from pathlib import Path

import pandas as pd
from jinja2 import Environment
from plotly.offline import get_plotlyjs

from toolkit.errors import InputError, unknown
from toolkit.files import held_folder, write_whole
from toolkit.study.runner import Say
from toolkit.views import report
from toolkit.views.exhibits import CSV, exhibits
from toolkit.views.still import figure_html
from toolkit.views.style import PLOT_MIME, table

PAPERS = {"gunther": ("gunther_models", "gunther_search"), "a-plus": ("a_plus",)}
CLAIMS, INDEX = "claims.csv", "index.html"
_INDEX = Environment(autoescape=True).from_string("""
<h1>Do the papers' claims hold?</h1>
<p>Each claim is tested on {{ origin }}. <i>Differs</i> means that these runs do not show what the paper found.
Its machines and inputs were others, so that need not make the paper wrong.</p>
{{ counts | safe }}
<h2>The essays</h2>
<ul>{% for file, title in essays.items() %}<li><a href="{{ file }}">{{ title }}</a></li>{% endfor %}</ul>
<h2>Figures and tables</h2>
<ul style="columns: 3">{% for file in files %}<li><a href="{{ file }}">{{ file.name }}</a></li>{% endfor %}</ul>
<h2>The claims</h2>
<p>The same rows are in <a href="claims.csv">claims.csv</a>.</p>
{{ claims | safe }}
""")


def _record(data: Path, papers: list[str], *, size: str, cluster: str | None, points: int | None, say: Say) -> None:
    from toolkit.papers.recording import record_grids, record_pairs

    if "gunther" in papers:
        record_grids(data, size=size, cluster=cluster, points=points, say=say)
    for folder in record_pairs(data / "pairs", size=size, say=say) if "a-plus" in papers else ():
        say(f"Table: {folder}")


def _write(folder: Path, notebooks: list[str], parameters: dict[str, object], origin: str, say: Say) -> None:
    essays, files, parts = {}, {}, []
    for notebook in notebooks:
        say(f"Running the notebook {notebook}.")
        executed = report.execute(notebook, parameters)
        for name, data in exhibits(executed):
            if name == "claims":
                parts.append(pd.read_csv(io.StringIO(data[CSV]), dtype=str, keep_default_na=False))
            elif CSV in data:
                files[Path("tables", f"{name}.csv")] = data[CSV]
            else:
                page = figure_html(data[PLOT_MIME], include_plotlyjs="directory", full_html=True, div_id=name)
                files[Path("figures", f"{name}.html")] = page
        essays[f"{notebook}.html"] = title = executed.cells[0].source.partition("\n")[0].removeprefix("# ")
        report.write_notebook(executed, folder / f"{notebook}.html", title=f"tunebook: {title}")
    claims = pd.concat(parts)
    others = {Path("figures/plotly.min.js"): get_plotlyjs(), Path(CLAIMS): claims.to_csv(index=False)}
    for file, text in (files | others).items():
        (folder / file).parent.mkdir(exist_ok=True)
        write_whole(folder / file, text)
    counts = pd.crosstab(claims.paper, claims.verdict).reindex(columns=["holds", "differs", "untested"], fill_value=0)
    counts = counts.rename_axis(columns=None).reset_index()
    body = _INDEX.render(
        origin=origin, essays=essays, files=files, counts=table(counts).data, claims=table(claims).data
    )
    report.write_page(folder / INDEX, body, title="tunebook: the papers' claims", plots=False)
    say(counts.to_string(index=False))


def reproduce(
    output: str | Path,
    *,
    paper: str | None = None,
    data: str | Path | None = None,
    seeds: int | None = None,
    live: bool = False,
    size: str | None = None,
    cluster: str | None = None,
    points: int | None = None,
    say: Say | None = partial(print, flush=True),  # noqa: B008
) -> Path:
    """Gives the index page. The options are those of `tunebook reproduce`."""
    if paper is not None and paper.lower() not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    folder, papers = Path(output).absolute(), [paper.lower()] if paper else list(PAPERS)
    if data is not None and (live or not Path(data).is_dir()):
        raise InputError("--live records its own data, so it takes no --data." if live else f"{data} is no folder.")
    if not live and (size, cluster, points) != (None, None, None):
        raise InputError("--size, --cluster and --points go with --live.")
    if (cluster or points) and "a-plus" in papers:
        raise InputError("Add --paper gunther: A+ Tuning's pairs run on this machine, with a fixed count of settings.")
    if seeds is not None and seeds < 2:
        raise InputError("An interval takes at least 2 seeds.")
    say, source = say or (lambda line: None), folder / "data" if live else data and Path(data).absolute()
    parameters: dict[str, object] = {"data": str(source or "")} | ({"seeds": seeds} if seeds else {})
    origin = "recordings of your own" if source else "the runs that come with tunebook"
    with held_folder(folder, CLAIMS, "reproduction"):
        if live:
            _record(folder / "data", papers, size=size or "brief", cluster=cluster, points=points, say=say)
        _write(folder, [notebook for name in papers for notebook in PAPERS[name]], parameters, origin, say)
    return folder / INDEX
