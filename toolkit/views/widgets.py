"""Controls for JupyterLab. They need a running kernel."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import plotly.graph_objects as go
from IPython.display import display

from toolkit.engines.replay import Replay
from toolkit.search.tuner import METHODS
from toolkit.study import analysis
from toolkit.study.store import Study
from toolkit.views import search_figures


def controlled(draw: Callable[..., go.Figure], **controls: Any) -> ipywidgets.VBox:
    """The controls, above a figure that is drawn again whenever one of them moves."""
    output = ipywidgets.interactive_output(lambda **values: display(draw(**values)), controls)
    return ipywidgets.VBox([ipywidgets.HBox(list(controls.values())), output])


def explore_knobs(study: Study) -> ipywidgets.VBox:
    menu = ipywidgets.Dropdown(options=list(study.space.knobs), description="knob", layout={"width": "40em"})
    return controlled(lambda knob: search_figures.knob_effect(study, knob), knob=menu)


def explore_seeds(table: Replay, *, trials: int) -> ipywidgets.VBox:
    """One search by each method, for the chosen seed and budget."""

    def draw(seed: int, budget: int) -> go.Figure:
        raced = analysis.race(table, list(METHODS), trials=budget, seeds=[seed])
        return search_figures.race(raced, table).update_layout(title_text=f"Seed {seed} (replayed)")

    most = max(trials, min(100, len(table.table)))
    return controlled(
        draw,
        seed=ipywidgets.IntSlider(0, 0, 99, description="seed", continuous_update=False),
        budget=ipywidgets.IntSlider(trials, 2, most, description="trials", continuous_update=False),
    )
