"""One look for every figure and table."""

from html import escape

import pandas as pd
import plotly.graph_objects as go
from IPython.display import HTML

BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#7f7f7f"
PLOT_MIME = "application/vnd.plotly.v1+json"
_METHOD_COLOURS = {"bayes": "#000000", "gunther": BLUE, "random": ORANGE, "tpe": GREEN, "bestconfig": "#cc79a7"}
_METHOD_COLOURS |= {"ga": "#56b4e9", "pso": RED, "rrs": "#882255", "annealing": "#999933"}
_METHOD_COLOURS |= {"nelder-mead": "#332288", "powell": "#44aa99"}


def method_colour(method: str) -> str:
    return _METHOD_COLOURS.get(method, GREY)


def plain(text: object) -> str:
    """Plotly reads tags in its labels, and knows no entity for a quote."""
    return escape(str(text), quote=False)


def figure(title: str, x_title: str, y_title: str, *, height: int = 380) -> go.Figure:
    return go.Figure(
        layout={
            "template": "simple_white",
            "title": {"text": plain(title), "font": {"size": 15}},
            "xaxis": {"title": plain(x_title), "automargin": True},
            "yaxis": {"title": plain(y_title), "automargin": True},
            "height": height,
            "margin": {"t": 50, "r": 20},
        }
    )


def paragraph(text: str) -> HTML:
    return HTML(f"<p>{escape(text)}</p>")


def table(frame: pd.DataFrame, *, index: bool = False) -> HTML:
    """Every row and column, with users' text as text."""
    with pd.option_context("display.max_colwidth", None):
        html = frame.to_html(index=index, na_rep="", border=0, float_format=lambda number: f"{number:,.4g}")
    return HTML(f'<div style="overflow-x: auto">{html}</div>')
