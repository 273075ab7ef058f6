"""Controls for JupyterLab. They need a running kernel."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets
import pandas as pd
import plotly.graph_objects as go
from IPython.display import HTML

from toolkit.classify.clusters import Clusters
from toolkit.classify.scaling import scaling
from toolkit.colocate.pairs import EdpModel
from toolkit.colocate.planner import POLICIES, Planner
from toolkit.colocate.schedule import Entry, plan_turns
from toolkit.colocate.tables import PairTable
from toolkit.engines.replay import Replay
from toolkit.logs.job_log import JobLog
from toolkit.study import racing
from toolkit.study.store import Study
from toolkit.views import cluster_figures, colocation_figures, energy_figures, log_figures, search_figures
from toolkit.views.style import bundle, paragraph


def show_in(output: ipywidgets.Output, drawn: go.Figure | HTML) -> None:
    # Set, not captured: papermill answers captured output on the shell socket, and can then miss a reply.
    output.outputs = ({"output_type": "display_data", "data": bundle(drawn), "metadata": {}},)


def controlled(draw: Callable[..., go.Figure | HTML], **controls: Any) -> ipywidgets.VBox:
    """The controls, above a figure that is drawn again whenever one of them moves."""
    output = ipywidgets.Output()

    def redraw(change: object = None) -> None:
        show_in(output, draw(**{name: control.value for name, control in controls.items()}))

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([ipywidgets.HBox(list(controls.values())), output])


def menu[T](name: str, choices: Mapping[str, T], draw: Callable[[T], go.Figure | HTML]) -> ipywidgets.VBox:
    control = ipywidgets.Dropdown(options=list(choices), description=name, layout={"width": "40em"})
    return controlled(lambda label: draw(choices[label]), label=control)


def explore_knobs(study: Study) -> ipywidgets.VBox | HTML:
    if not study.space.knobs:
        return paragraph("No knob was searched.")
    return menu("knob", {name: name for name in study.space.knobs}, partial(search_figures.knob_effect, study))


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


def explore_races(races: Mapping[Replay, pd.DataFrame], *, budget: int) -> ipywidgets.VBox:
    """Each table's race has been run to `budget`, and the slider shows its earlier part."""

    def draw(table: Replay, until: int) -> go.Figure:
        whole = races[table]
        return search_figures.race(whole[(whole.spent <= until) | (whole.trial == 0)], table, "spent")

    return controlled(
        draw,
        table=ipywidgets.Dropdown(options=[(table.name, table) for table in races], description="table"),
        until=ipywidgets.IntSlider(budget, min(3, budget), budget, description="budget", continuous_update=False),
    )


def explore_threshold(jobs: pd.DataFrame, thresholds: tuple[float, float]) -> ipywidgets.VBox:
    sliders = {
        name: ipywidgets.FloatSlider(
            value,
            min=min(0.05, value),
            max=max(2, value),
            step=0.05,
            description=f"{name} from",
            continuous_update=False,
        )
        for name, value in zip(("m1", "m2"), thresholds, strict=True)
    }
    return controlled(lambda m1, m2: log_figures.plane(jobs, (m1, m2)), **sliders)


def explore_jobs(jobs: list[JobLog]) -> ipywidgets.VBox:
    choices = {f"{place}. {job.name or job.id} ({Path(job.path).name})": job for place, job in enumerate(jobs, 1)}
    return menu("job", choices, log_figures.task_timeline)


def explore_sizes(job: JobLog, executors: Sequence[int] = ()) -> ipywidgets.VBox:
    """The modelled time at those counts, or around the log's own, and at one more."""
    counts = scaling(job, executors).executors.tolist() or [1]
    slider = ipywidgets.IntSlider(counts[-1], 1, 4 * counts[-1], description="extra size", continuous_update=False)
    return controlled(lambda extra: log_figures.at_other_sizes(job, [*counts, extra]), extra=slider)


def explore_cut(clusters: Clusters) -> ipywidgets.VBox:
    slider = ipywidgets.FloatSlider(
        clusters.cut,
        min=min(0.05, clusters.cut),
        max=max(1.5, clusters.cut),
        step=0.05,
        description="cut",
        continuous_update=False,
    )
    return controlled(lambda cut: cluster_figures.tree(Clusters(clusters.profiles, cut=cut)), cut=slider)


def explore_delay(source: Study | Replay) -> ipywidgets.VBox:
    slider = ipywidgets.FloatSlider(1, min=0, max=4, step=0.25, description="time's power", continuous_update=False)
    return controlled(lambda power: energy_figures.front(source, delay_power=power), power=slider)


def explore_pairs(tables: Sequence[PairTable], model: EdpModel) -> ipywidgets.VBox:
    return menu("pair", {table.name: table for table in tables}, partial(colocation_figures.settings, model=model))


def explore_queue(entries: Sequence[Entry], model: EdpModel, policy: str = POLICIES[0]) -> ipywidgets.VBox:
    def draw(policy: str, jobs: int) -> go.Figure:
        return colocation_figures.gantt(list(plan_turns(entries[:jobs], Planner(model, policy=policy))))

    return controlled(
        draw,
        policy=ipywidgets.ToggleButtons(
            options=POLICIES, value=Planner(model, policy=policy).policy, description="policy"
        ),
        jobs=ipywidgets.IntSlider(len(entries), 1, len(entries), description="jobs", continuous_update=False),
    )
