"""Figures of a search."""

import pandas as pd
import plotly.graph_objects as go
from IPython.display import HTML

from toolkit.engines.replay import Replay
from toolkit.knob import as_text
from toolkit.study import analysis, racing
from toolkit.study.store import Study
from toolkit.views.style import BLUE, DOTTED, GREEN, GREY, RED, figure, method_colour, paragraph, plain

_SYMBOLS = {"succeeded": "circle", "capped": "triangle-up-open", "hung": "triangle-up"}


def _source(study: Study) -> str:
    if not study.header.live:
        return "replayed from a recorded table"
    objective = study.header.objective
    return "modelled from measured time" if objective.name == "cost" else objective.source.split()[0]


def _add_trials(chart: go.Figure, study: Study, trials: pd.DataFrame, x: str) -> None:
    knobs = list(study.space.knobs)
    for outcome, group in trials.reset_index().groupby("outcome"):
        hover = [
            "<br>".join(plain(f"{name} = {as_text(row[name])}") for name in ["trial", *knobs] if row[name] is not None)
            for row in group.to_dict("records")
        ]
        colour = {"succeeded": method_colour(study.header.method), "capped": GREY}.get(str(outcome), RED)
        chart.add_scatter(
            x=[plain(value) if isinstance(value, str) else value for value in group[x]],
            y=group.shown,
            name="capped (lower bound)" if outcome == "capped" else outcome,
            mode="markers",
            marker={"color": colour, "size": 9, "symbol": _SYMBOLS.get(str(outcome), "x")},
            hovertext=hover,
        )


def convergence(study: Study) -> go.Figure:
    trials = analysis.progress(study)
    chart = figure(f"Each trial, and the best so far ({_source(study)})", "trial", study.header.objective.label)
    _add_trials(chart, study, trials.dropna(subset="shown"), "trial")
    line = {"shape": "hv", "color": method_colour(study.header.method)}
    chart.add_scatter(x=trials.index, y=trials.best, name="best so far", mode="lines", line=line)
    chart.add_hline(trials.shown.iloc[0], line=DOTTED, opacity=1)
    chart.add_annotation(x=0, y=trials.shown.iloc[0], text="baseline", ax=10, ay=-25)
    if len(lost := trials[trials.shown.isna()]):
        marker = {"color": RED, "symbol": "x", "size": 9}
        top = [trials.shown.max() * 1.1] * len(lost)
        chart.add_scatter(x=lost.index, y=top, name="no value", mode="markers", marker=marker, hoverinfo="x+name")
    return chart.update_yaxes(rangemode="tozero")


def confirmation(study: Study) -> go.Figure | HTML:
    runs = study.runs
    runs = runs[(runs.role == "confirm") & (runs.trial == (study.verdict and study.verdict.trial))].dropna(
        subset="value"
    )
    if runs.empty:
        return paragraph("There were no confirmation runs.")
    winners = {record.launch for record in study.records if record.changes}
    title = f"Fresh runs, interleaved ({_source(study)})"
    chart = figure(title, "order of running", study.header.objective.label, height=320)
    for name, colour, is_winner in (("baseline", GREY, False), ("winner", GREEN, True)):
        side = runs[runs.launch.isin(winners) == is_winner]
        chart.add_bar(x=side.repeat + 1, y=side.value, name=name, marker_color=colour)
    return chart.update_layout(barmode="overlay").update_xaxes(dtick=1)


def importance(study: Study) -> go.Figure | HTML:
    shares = analysis.importance(study)
    if shares.empty:
        return paragraph(f"That takes at least {analysis.MIN_TRIALS_FOR_IMPORTANCE} trials with different values.")
    title = "Share of the variation (modelled by a random forest)"
    chart = figure(title, "share", "", height=140 + 30 * len(shares))
    chart.add_bar(x=shares, y=[plain(name) for name in shares.index], orientation="h", marker_color=BLUE)
    return chart.update_xaxes(tickformat=".0%")


def knob_effect(study: Study, knob: str) -> go.Figure:
    trials = analysis.by_level(study, knob)
    chart = figure(f"Trials by one knob ({_source(study)})", knob, study.header.objective.label)
    _add_trials(chart, study, trials, "level")
    return chart.update_xaxes(type="category", categoryarray=[plain(level) for level in trials.level.unique()])


def landscape(table: Replay) -> go.Figure:
    values = table.table.value.dropna().sort_values().tolist()
    chart = figure(f"Every configuration of {table.name} (recorded)", "rank", "time (s)")
    chart.add_scatter(x=list(range(1, len(values) + 1)), y=values, mode="markers", marker_color=GREY)
    if baseline := table.run({}).seconds:
        chart.add_hline(baseline, line=DOTTED, opacity=1, annotation_text="baseline")
    return chart.update_yaxes(rangemode="tozero")


def race(raced: pd.DataFrame, table: Replay, x: str = "trial") -> go.Figure:
    """`x` is "trial", or "spent" for cluster time."""
    title = f"Median and middle half of {raced.seed.nunique()} seeds (replayed from {table.name})"
    chart = figure(title, "trial" if x == "trial" else "cluster time (median runs)", "best time so far (s)")
    for method, quartiles in racing.bands(raced, x).groupby("method", sort=False):
        steps, (low, middle, high) = quartiles.columns.tolist(), quartiles.to_numpy().tolist()
        colour, group = method_colour(str(method)), {"mode": "lines", "legendgroup": method}
        band = {"fill": "toself", "fillcolor": colour, "opacity": 0.12, "line_width": 0, "hoverinfo": "skip"}
        chart.add_scatter(x=steps + steps[::-1], y=low + high[::-1], showlegend=False, **band, **group)
        chart.add_scatter(x=steps, y=middle, name=plain(method), line_color=colour, **group)
    label = {"annotation_text": "recorded best", "annotation_position": "bottom left"}
    return chart.add_hline(table.table.value.min(), line=DOTTED, opacity=1, **label)
