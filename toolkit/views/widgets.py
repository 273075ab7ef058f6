"""Controls for JupyterLab. They need a running kernel."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import ipywidgets
import pandas as pd
import plotly.graph_objects as go
from IPython.display import HTML

from toolkit.classify.clusters import Clusters
from toolkit.colocate.pairs import EdpModel
from toolkit.colocate.planner import POLICIES, Planner
from toolkit.colocate.schedule import Entry, plan_turns
from toolkit.colocate.tables import PairTable
from toolkit.engines.replay import Replay, recordings
from toolkit.logs.job_log import JobLog
from toolkit.study import racing
from toolkit.study.store import Study
from toolkit.views import cluster_figures, colocation_figures, energy_figures, log_figures, search_figures
from toolkit.views.style import PLOT_MIME


def controlled(draw: Callable[..., go.Figure | HTML], **controls: Any) -> ipywidgets.VBox:
    """The controls, above a figure that is drawn again whenever one of them moves."""
    output = ipywidgets.Output()

    def redraw(change: object = None) -> None:
        # Set, not captured: papermill answers captured output on the shell socket, and can then miss a reply.
        drawn = draw(**{name: control.value for name, control in controls.items()})
        data = {"text/html": drawn.data} if isinstance(drawn, HTML) else {PLOT_MIME: json.loads(drawn.to_json())}
        output.outputs = ({"output_type": "display_data", "data": data, "metadata": {}},)

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([ipywidgets.HBox(list(controls.values())), output])


def explore_knobs(study: Study) -> ipywidgets.VBox:
    menu = ipywidgets.Dropdown(options=list(study.space.knobs), description="knob", layout={"width": "40em"})
    return controlled(lambda knob: search_figures.knob_effect(study, knob), knob=menu)


def explore_seeds(table: Replay, *, trials: int) -> ipywidgets.VBox:
    """One search by Gunther and one at random, for the chosen seed and budget."""

    def draw(seed: int, budget: int) -> go.Figure:
        raced = racing.race(table, ["gunther", "random"], trials=budget, seeds=[seed])
        return search_figures.race(raced, table).update_layout(title_text=f"Seed {seed} (replayed)")

    most = max(trials, min(100, len(table.table)))
    return controlled(
        draw,
        seed=ipywidgets.IntSlider(0, 0, 99, description="seed", continuous_update=False),
        budget=ipywidgets.IntSlider(trials, 2, most, description="trials", continuous_update=False),
    )


def explore_races(
    table: str, methods: Sequence[str], *, budget: int, seeds: int, raced: pd.DataFrame | None = None
) -> ipywidgets.VBox:
    """A race on `table` or any bundled one. Each is run once, to `budget`; the slider shows its earlier part.

    `raced` is the race on `table`, if that has been run.
    """

    @cache
    def run(name: str) -> tuple[Replay, pd.DataFrame]:
        replay = Replay(name)
        if name == table and raced is not None:
            return replay, raced
        return replay, racing.race(replay, methods, budget=budget, seeds=range(seeds), any_start=True)

    def draw(name: str, until: int) -> go.Figure:
        replay, whole = run(name)
        return search_figures.race(whole[(whole.spent <= until) | (whole.trial == 0)], replay, "spent")

    return controlled(
        draw,
        name=ipywidgets.Dropdown(options=list(dict.fromkeys([table, *recordings()])), description="table"),
        until=ipywidgets.IntSlider(budget, min(3, budget), budget, description="budget", continuous_update=False),
    )


def explore_threshold(jobs: pd.DataFrame, thresholds: tuple[float, float]) -> ipywidgets.VBox:
    sliders = {
        name: ipywidgets.FloatSlider(
            value, min=0.05, max=2, step=0.05, description=f"{name} from", continuous_update=False
        )
        for name, value in zip(("m1", "m2"), thresholds, strict=True)
    }
    return controlled(lambda m1, m2: log_figures.plane(jobs, (m1, m2)), **sliders)


def explore_jobs(jobs: list[JobLog]) -> ipywidgets.VBox:
    choices = [(f"{job.name or job.id} ({Path(job.path).name})", i) for i, job in enumerate(jobs)]
    menu = ipywidgets.Dropdown(options=choices, description="job", layout={"width": "40em"})
    return controlled(lambda job: log_figures.task_timeline(jobs[job]), job=menu)


def explore_cut(clusters: Clusters) -> ipywidgets.VBox:
    slider = ipywidgets.FloatSlider(
        clusters.cut, min=0.05, max=1.5, step=0.05, description="cut", continuous_update=False
    )
    return controlled(lambda cut: cluster_figures.tree(Clusters(clusters.profiles, cut=cut)), cut=slider)


def explore_delay(source: Study | Replay) -> ipywidgets.VBox:
    slider = ipywidgets.FloatSlider(1, min=0, max=4, step=0.25, description="time's power", continuous_update=False)
    return controlled(lambda power: energy_figures.front(source, delay_power=power), power=slider)


def explore_pairs(tables: Sequence[PairTable], model: EdpModel) -> ipywidgets.VBox:
    menu = ipywidgets.Dropdown(options=[(t.name, t) for t in tables], description="pair", layout={"width": "40em"})
    return controlled(lambda table: colocation_figures.settings(table, model), table=menu)


def explore_queue(entries: Sequence[Entry], model: EdpModel) -> ipywidgets.VBox:
    def draw(policy: str, jobs: int) -> go.Figure:
        return colocation_figures.gantt(list(plan_turns(entries[:jobs], Planner(model, policy=policy))))

    return controlled(
        draw,
        policy=ipywidgets.ToggleButtons(options=POLICIES, description="policy"),
        jobs=ipywidgets.IntSlider(len(entries), 1, len(entries), description="jobs", continuous_update=False),
    )
