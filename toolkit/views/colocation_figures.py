"""Figures of pairs of jobs, and of a queue's plan."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from toolkit.arrays import Floats
from toolkit.colocate.baselines import choice
from toolkit.colocate.pairs import EdpModel, Pairs
from toolkit.colocate.schedule import Entry, Schedule, Turn, show_gain
from toolkit.colocate.setting import DEFAULT
from toolkit.colocate.tables import PairTable, database
from toolkit.views.style import BLUE, DOTTED, GREEN, GREY, ORANGE, RED, figure, plain

_RELATIVE = "EDP over that of one after the other"


def _source(tables: Sequence[PairTable]) -> str:
    return f"energy {' and '.join(sorted({table.source for table in tables}))}"


def _observed(table: PairTable) -> Floats:
    return np.array([result.cost.edp for result in table.results.values()]) / table.apart.edp


def _predicted(table: PairTable, model: EdpModel) -> Floats:
    first, second = table.solos
    return model.predict(Pairs.of([table.solos], list(table.results))).edp / (first.cost + second.cost).edp


def _labels(table: PairTable) -> list[str]:
    entries = [Entry(name, known) for name, known in zip(table.about.jobs, table.known, strict=True)]
    return ["<br>".join(map(plain, Turn((0, 1), entries, setting).knob_lines())) for setting in table.results]


def queue(entries: Sequence[Entry]) -> pd.DataFrame:
    solos = {entry.name: entry.known.solo for entry in entries if entry.known}
    rows = [(name, solo.kind, solo.seconds, solo.busy, solo.input_mb) for name, solo in solos.items()]
    return pd.DataFrame(rows, columns=["job", "class", "seconds (measured)", "busy", "input (MB)"]).round(2)


def database_rows(tables: Sequence[PairTable]) -> pd.DataFrame:
    """Table IV, with headings that can wrap."""
    return database(list(tables)).drop(columns="table").rename(columns=lambda name: name.replace("_", " "))


def spread(tables: Sequence[PairTable]) -> go.Figure:
    chart = figure(f"Each recorded setting ({_source(tables)})", _RELATIVE, "", height=180 + 26 * len(tables))
    names = [plain(table.name) for table in tables]
    x = np.concatenate([_observed(table) for table in tables]).tolist()
    y = [name for name, table in zip(names, tables, strict=True) for _ in table.results]
    labels = [label for table in tables for label in _labels(table)]
    chart.add_scatter(x=x, y=y, mode="markers", marker={"color": BLUE, "opacity": 0.5}, text=labels, name="a setting")
    defaults = [table.results[DEFAULT].cost.edp / table.apart.edp for table in tables]
    marker = {"color": RED, "symbol": "diamond", "size": 10}
    chart.add_scatter(x=defaults, y=names, mode="markers", marker=marker, name="the default")
    return chart.add_vline(1, line=DOTTED, opacity=1)


def truth(tables: Sequence[PairTable], model: EdpModel) -> go.Figure:
    chart = figure(f"{_RELATIVE} ({_source(tables)})", "predicted", "recorded", height=460)
    for use, colour in (("training", GREY), ("test", BLUE)):
        if own := [table for table in tables if table.about.use == use]:
            x, y = (
                np.concatenate(parts)
                for parts in zip(*((_predicted(t, model), _observed(t)) for t in own), strict=True)
            )
            names = [plain(table.name) for table in own for _ in table.results]
            marker = {"color": colour, "opacity": 0.6}
            chart.add_scatter(
                x=x.tolist(), y=y.tolist(), mode="markers", marker=marker, text=names, name=f"{use} pairs"
            )
    ends = [float(pick(np.concatenate([_observed(table) for table in tables]))) for pick in (np.min, np.max)]
    return chart.add_scatter(x=ends, y=ends, mode="lines", line=DOTTED, name="equal")


def settings(table: PairTable, model: EdpModel) -> go.Figure:
    chart = figure(f"{table.name} ({_source([table])})", "setting, best first", _RELATIVE)
    observed, picked = _observed(table), choice(model, table)
    order = np.argsort(observed)
    ranks, labels = list(range(1, len(order) + 1)), np.array(_labels(table))[order].tolist()
    for name, colour, values in (("recorded", BLUE, observed), ("predicted", ORANGE, _predicted(table, model))):
        chart.add_scatter(
            x=ranks, y=values[order].tolist(), mode="markers", marker_color=colour, text=labels, name=name
        )
    rank = order.tolist().index(list(table.results).index(picked)) + 1
    return chart.add_vline(rank, line=DOTTED, opacity=1, annotation_text="the model's pick")


def against(ratios: pd.DataFrame, tables: Sequence[PairTable]) -> go.Figure:
    """`ratios` are from `baselines.compare_all` on those tables."""
    uses = " and ".join(sorted({table.about.use for table in tables}))
    chart = figure(f"On {len(tables)} {uses} pairs ({_source(tables)})", "baseline", "its EDP over ours")
    for part, colour in zip(ratios, (BLUE, GREEN, ORANGE), strict=True):
        values = ratios[part].tolist()
        chart.add_bar(x=list(ratios.index), y=values, name=part, marker_color=colour, texttemplate="%{y:.2f}")
    return chart.add_hline(1, line=DOTTED, opacity=1)


def gantt(turns: Sequence[Turn]) -> go.Figure:
    """Of the turns that have a prediction."""
    bars, start = [], 0.0
    for turn in turns:
        if turn.predicted:
            for entry, knobs, seconds in zip(turn.entries, turn.knobs(), turn.predicted, strict=False):
                bars.append((plain(entry.name), start, seconds, plain(knobs), len(turn.entries)))
            start += turn.predicted.cost.seconds
    gain = Schedule(list(turns), "").gain() or 0
    title = f"The plan: {show_gain(gain)} (modelled)"
    chart = figure(title, "predicted time (s)", "", height=170 + 26 * len(bars))
    for count, name, colour in ((2, "shares", BLUE), (1, "alone", GREY)):
        if own := [bar for bar in bars if bar[-1] == count]:
            names, starts, lengths, texts, _ = zip(*own, strict=True)
            chart.add_bar(
                y=names, base=starts, x=lengths, hovertext=texts, name=name, marker_color=colour, orientation="h"
            )
    chart.update_layout(barmode="overlay", showlegend=True)
    return chart.update_yaxes(categoryarray=[bar[0] for bar in reversed(bars)], type="category")
