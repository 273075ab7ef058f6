"""One look for every figure and table."""

import json
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from IPython.display import HTML

BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#7f7f7f"
PLOT_MIME = "application/vnd.plotly.v1+json"
PALETTE = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9")  # For series that are no methods.
DOTTED = {"dash": "dot", "color": GREY, "width": 1}
METHOD_COLOURS = {"bayes": "#000000", "gunther": BLUE, "random": ORANGE, "tpe": GREEN, "bestconfig": "#cc79a7"}
METHOD_COLOURS |= {"ga": "#56b4e9", "pso": RED, "rrs": "#882255", "annealing": "#999933"}
METHOD_COLOURS |= {"nelder-mead": "#332288", "powell": "#44aa99", "Starfish-style": "#aa4499", "recorded best": GREY}
METHOD_COLOURS |= {"without its selection": "#117733", "without its update": "#cc6677", "without its memory": "#8c6d31"}
METHOD_COLOURS |= {
    "CL_Default": "#6699cc",
    "CL_Fairshare": "#66a61e",
    "LEO": "#7b3294",
    "one after the other": "#a6761d",
}
_ALIASES = {"traditional GA": "ga", "BestConfig": "bestconfig", "CL_Random": "random", "our default": "bayes"}
METHOD_COLOURS |= {alias: METHOD_COLOURS[method] for alias, method in _ALIASES.items()}
_AXIS = {"showgrid": False, "zeroline": False, "showline": True, "ticks": "outside", "automargin": True}
# Plotly's own take longer to check than most figures to draw: they hold a style for every kind of plot.
_TEMPLATE = {"layout": {"xaxis": _AXIS, "yaxis": _AXIS, "hovermode": "closest", "hoverlabel": {"align": "left"}}}


def method_colour(method: str) -> str:
    return METHOD_COLOURS.get(method, GREY)


def plain(text: object) -> str:
    """Plotly reads tags in its labels, and knows no entity for a quote."""
    return escape(str(text), quote=False)


def figure(title: str, x_title: str, y_title: str, *, height: int = 380, level: float | None = None) -> go.Figure:
    """With a dotted line across it at `level`."""
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level, "line": DOTTED}
    return go.Figure(
        layout={
            "template": _TEMPLATE,
            "title": {"text": plain(title), "font": {"size": 15}, "x": 0.05},
            "xaxis": {"title": {"text": plain(x_title), "standoff": 15}},
            "yaxis": {"title": {"text": plain(y_title), "standoff": 15}},
            "height": height,
            "margin": {"t": 50, "r": 20},
            "shapes": [] if level is None else [rule],
        }
    )


def bundle(shown: go.Figure | HTML) -> dict[str, Any]:
    """As a notebook stores it."""
    return {"text/html": shown.data} if isinstance(shown, HTML) else {PLOT_MIME: json.loads(shown.to_json())}


def paragraph(text: str) -> HTML:
    return HTML(f"<p>{escape(text)}</p>")


def table(frame: pd.DataFrame, *, index: bool = False) -> HTML:
    """Every row and column, with users' text as text."""
    with pd.option_context("display.max_colwidth", None):
        html = frame.rename_axis(columns=None).to_html(
            index=index, na_rep="", border=0, float_format=lambda number: f"{number:,.4g}"
        )
    return HTML(f'<div style="overflow-x: auto">{html}</div>')
