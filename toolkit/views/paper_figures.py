"""The papers' figures, from our own runs. A table of estimates has two index levels: the series, and the x axis."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from toolkit.engines.presets import REDUCES
from toolkit.papers import a_plus, searches, starfish, surfaces
from toolkit.papers.cases import Case
from toolkit.views import log_figures
from toolkit.views.style import DOTTED, GREY, METHOD_COLOURS, PALETTE, figure, plain

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "cross", "triangle-down")


def _series(estimates: pd.DataFrame) -> Iterator[dict[str, Any]]:
    looks = zip(cycle(PALETTE), cycle(_SYMBOLS))
    for (name, rows), (colour, symbol) in zip(estimates.groupby(level=0, sort=False), looks, strict=False):
        above, below = ((rows.get(end, rows.middle) - rows.middle).abs().fillna(0).tolist() for end in ("high", "low"))
        yield {
            "x": [plain(x).replace(", ", ",<br>") if isinstance(x, str) else x for x in rows.index.get_level_values(1)],
            "y": rows.middle.tolist(),
            "name": plain(name),
            "marker": {"color": METHOD_COLOURS.get(str(name), colour), "symbol": symbol, "size": 8},
            "error_y": {"array": above, "arrayminus": below, "width": 0, "thickness": 1.5},
        }


def lines(estimates: pd.DataFrame, title: str, x_title: str, y_title: str, *, level: float | None = None) -> go.Figure:
    """On a logarithmic x axis, with a dotted line at `level`."""
    chart = figure(title, x_title, y_title, level=level)
    chart.add_traces([go.Scatter(**series, mode="lines+markers") for series in _series(estimates)])
    return chart.update_xaxes(type="log", tickvals=estimates.index.unique(1).tolist())


def dots(estimates: pd.DataFrame, title: str, x_title: str, y_title: str) -> go.Figure:
    """Ratios side by side, for each category."""
    chart = figure(title, x_title, y_title, height=420, level=1)
    chart.add_traces([go.Scatter(**series, mode="markers") for series in _series(estimates)])
    # Grouped points would start the axis at 0, as bars do.
    low, high = min(1, *estimates.min()), max(1, *estimates.max())
    margin = 0.08 * (high - low) or 0.1
    chart.update_layout(scattermode="group", scattergap=0.3, yaxis_range=[low - margin, high + margin])
    return chart.update_xaxes(type="category", tickson="boundaries", showgrid=True)


def over_thumb(estimates: pd.DataFrame, title: str, x_title: str) -> go.Figure:
    return dots(estimates, title, x_title, "time over the rule of thumb's")


def budgets(raced: pd.DataFrame, methods: Sequence[str], name: str) -> go.Figure:
    title = f"{name}: the best so far (measured; 90% intervals over seeds)"
    return over_thumb(searches.by_budget(raced, methods), title, "trials")


def one_knob(case: Case, knob: str, x_title: str) -> go.Figure:
    means = pd.concat({case.name: surfaces.surface(case, [knob])})
    return lines(means, f"{case.name} (measured, with 90% intervals)", x_title, "job time (s)")


def slots_surface(case: Case) -> go.Figure:
    times = surfaces.surface(case, case.slots).middle.unstack(0)
    chart = figure(f"{case.name} (measured)", "map slots", "reduce slots", height=320)
    options = {"colorscale": "Blues", "texttemplate": "%{z:.2f}", "colorbar_title": "job time (s)"}
    chart.add_heatmap(z=times.to_numpy().tolist(), x=times.columns.tolist(), y=times.index.tolist(), **options)
    return chart.update_xaxes(type="category").update_yaxes(type="category")


def slots_lines(case: Case) -> go.Figure:
    means = surfaces.surface(case, case.slots[::-1]).rename(index="reduce slots: {}".format, level=0)
    return lines(means, f"{case.name} (measured, with 90% intervals)", "map slots", "job time (s)")


def map_times(case: Case) -> go.Figure:
    chart = figure(f"The map tasks of {case.name}", "task, shortest first", "task time (s)")
    for (config, run), colour in zip(starfish.three_runs(case)[:2], PALETTE, strict=False):
        times, name = starfish.map_times(run), f"reduce tasks: {config[REDUCES]} (measured)"
        chart.add_scatter(x=[*range(1, len(times) + 1)], y=times, name=name, mode="lines+markers", marker_color=colour)
    predicted = [starfish.CostModel(case).map_seconds(case.thumb)] * 2
    line = DOTTED | {"color": METHOD_COLOURS["Starfish-style"], "width": 2}
    chart.add_scatter(x=[1, len(times)], y=predicted, name="Starfish-style (modelled)", mode="lines", line=line)
    return chart.update_yaxes(rangemode="tozero")


def classes(kinds: pd.DataFrame, threshold: float) -> go.Figure:
    chart = log_figures.plane(kinds.assign(engine="mapreduce", path=kinds.job), (threshold, threshold))
    for row, rise in zip(kinds.to_dict("records"), cycle((-30, 30)), strict=False):
        chart.add_annotation(
            x=row["m1"] ** 0.5, y=row["m2"] ** 0.5, text=row["job"], ax=-40, ay=rise, arrowcolor=GREY, standoff=7
        )
    return chart


def against_a_plus(evaluation: a_plus.Evaluation, size: str) -> go.Figure:
    title = f"At the size {size} (energy {evaluation.energy}; over all pairs, a 90% interval)"
    return dots(evaluation.at_size(size), title, "test pair", "EDP over that of A+")
