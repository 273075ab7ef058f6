"""Figures of power and energy. Each axis says whether it is measured or modelled."""

import numpy as np
import plotly.graph_objects as go
from IPython.display import HTML

from toolkit.engines.replay import Replay
from toolkit.engines.run import Run
from toolkit.study.energy_tables import time_and_energy
from toolkit.study.store import Study
from toolkit.views.style import BLUE, DOTTED, GREEN, GREY, ORANGE, RED, figure, paragraph, plain

NO_ENERGY = "These runs have no energy figures. Only jobs that ran on the tuner's own machine have them."


def front(source: Study | Replay, *, delay_power: float | None = None) -> go.Figure | HTML:
    """With `delay_power`, the run with the least energy times time to that power is marked."""
    if (table := time_and_energy(source)).empty:
        return paragraph(NO_ENERGY)
    kind = table.source.iloc[0]
    chart = figure(f"Time against energy ({kind})", "measured time (s)", f"{kind} total energy (J)")
    parts = {
        "beaten in both": (table[~table.front], {"color": GREY, "opacity": 0.5}),
        "Pareto front": (table[table.front], {"color": GREEN, "size": 9}),
        "baseline": (
            table[table.changes.str.startswith("none:")],
            {"color": BLUE, "symbol": "square-open", "size": 13},
        ),
    }
    if delay_power is not None:
        best = table.loc[[(table.joules * table.seconds**delay_power).idxmin()]]
        parts[f"least energy x time^{delay_power:g}"] = best, {"color": RED, "symbol": "circle-open", "size": 18}
    for name, (rows, marker) in parts.items():
        hover = [plain(text).replace(" ", "<br>") for text in rows.changes]
        mode = "lines+markers" if name == "Pareto front" else "markers"
        chart.add_scatter(x=[*rows.seconds], y=[*rows.joules], name=name, mode=mode, marker=marker, hovertext=hover)
    return chart


def power(runs: dict[str, Run]) -> go.Figure | HTML:
    """Of named runs whose energy has one origin."""
    known = {
        ", ".join(name for name in runs if runs[name] == run): (run.usage, run.energy)  # One line would hide the other.
        for run in runs.values()
        if run.usage and run.energy and run.energy.watts
    }
    if not known:
        return paragraph(NO_ENERGY)
    first = next(iter(known.values()))[1]
    chart = figure(f"Power over time ({first.source})", "time (s)", f"{first.source} power (W)")
    for (name, (usage, energy)), colour in zip(known.items(), [BLUE, GREEN, ORANGE, RED] * len(known), strict=False):
        if energy.origin == first.origin:
            edges, line = np.linspace(0, usage.seconds, len(energy.watts) + 1), {"shape": "hv", "color": colour}
            label = f"{plain(name)}: {energy.joules:,.1f} J"
            chart.add_scatter(x=edges, y=[*energy.watts, energy.watts[-1]], name=label, mode="lines", line=line)
    if first.idle_watts:
        chart.add_hline(first.idle_watts, line=DOTTED, opacity=1, annotation_text="idle")
    return chart.update_yaxes(rangemode="tozero")
