"""Turns the outputs that need a network or a kernel into plain HTML."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import plotly.io

from toolkit.views.style import PLOT_MIME

_VIEW, _STATE = "application/vnd.jupyter.widget-view+json", "application/vnd.jupyter.widget-state+json"
# Plotly would offer a button that uploads the figure.
_MODE_BAR = {"displaylogo": False, "showSendToCloud": False}


def figure_html(figure: Mapping[str, Any], **options: Any) -> str:
    """By default a fragment, for a page that has loaded Plotly."""
    options = {"include_plotlyjs": False, "full_html": False} | options
    height = figure.get("layout", {}).get("height", 450)
    return str(plotly.io.to_html(figure, default_height=height, validate=False, config=_MODE_BAR, **options))


def _parts(models: Mapping[str, Any], model_id: str) -> Iterator[Mapping[str, Any]]:
    yield (state := models.get(model_id.removeprefix("IPY_MODEL_"), {}).get("state", {}))
    for child in state.get("children", ()):
        yield from _parts(models, child)


def _widget_html(models: Mapping[str, Any], model_id: str) -> str:
    """What the widget last showed, and which controls it has."""
    parts = list(_parts(models, model_id))
    shown = (output.get("data", {}) for part in parts for output in part.get("outputs", ()))
    html = "".join(figure_html(data[PLOT_MIME]) if PLOT_MIME in data else data.get("text/html", "") for data in shown)
    controls = ", ".join(part["description"] for part in parts if part.get("description"))
    return f'{html}<p class="still">A still view. Its controls need JupyterLab: {escape(controls)}.</p>'


def make_still(executed: Any) -> None:
    models = executed.metadata.pop("widgets", {}).get(_STATE, {}).get("state", {})
    for output in (output for cell in executed.cells for output in cell.get("outputs", ())):
        if PLOT_MIME in (data := output.get("data", {})):
            output["data"] = {"text/html": figure_html(data[PLOT_MIME])}
        elif _VIEW in data:
            output["data"] = {"text/html": _widget_html(models, data[_VIEW]["model_id"])}
