"""Figures and HTML for logs."""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from IPython.display import HTML
from jinja2 import Environment

from toolkit.classify.compare import compare
from toolkit.classify.diagnosis import diagnose
from toolkit.classify.gunther import class_name, gunther_class
from toolkit.classify.scaling import scaling
from toolkit.classify.timeline import Timeline
from toolkit.logs.job_log import JobLog
from toolkit.views import log_text
from toolkit.views.style import BLUE, DOTTED, GREEN, PALETTE, RED, figure, paragraph, plain, table

MOST_TASKS = 5000
_CLASS_COLOURS = dict(zip(("C1", "C2", "C3", "C4"), PALETTE, strict=False))
_FINDINGS = Environment(autoescape=True).from_string("""
{% for job, findings in jobs %}
<p><b>{{ text.headline(job) }}</b></p>
{% for note in [job.error] + job.notes if note %}<p>{{ note }}</p>{% endfor %}
{% if not findings %}<p>{{ text.no_findings(job) }}</p>{% endif %}
<ol>{% for finding in findings %}
<li><b>{{ finding.kind | capitalize }}</b>: {{ text.saving(finding) }} (modelled).
{{ finding.evidence }} {{ finding.advice }}
{% if finding.settings %}<pre>{{ text.flags(job, finding) }}</pre>{% endif %}</li>
{% endfor %}</ol>
{% endfor %}
""")


def findings(*jobs: JobLog) -> HTML:
    return HTML(_FINDINGS.render(jobs=[(job, diagnose(job)) for job in jobs], text=log_text))


def class_of(job: JobLog, threshold: float) -> HTML:
    return paragraph(log_text.class_line(gunther_class(job.counters, (threshold, threshold))))


def lanes(starts: Iterable[float], ends: Iterable[float], slots: float) -> list[int]:
    """For tasks in order of their starts, a slot each. Spark logs a task's end a little after its slot is reused."""
    busy: list[tuple[float, int]] = []
    rows = []
    for start, end in zip(starts, ends, strict=True):
        rows.append(heapq.heappop(busy)[1] if len(busy) >= slots or (busy and busy[0][0] <= start) else len(busy))
        heapq.heappush(busy, (end, rows[-1]))
    return rows


def task_timeline(job: JobLog) -> go.Figure | HTML:
    timeline = Timeline(job)
    tasks = timeline.tasks.sort_values("start")
    if tasks.empty:
        return paragraph("This log has no task times.")
    tasks["lane"] = lanes(tasks.start, tasks.end, max(1, timeline.cores[1].max() // timeline.task_cpus))
    title = "Tasks, coloured by stage (measured)" + f": the longest {MOST_TASKS:,}" * (len(tasks) > MOST_TASKS)
    chart = figure(title, "seconds since the start", "task slot", height=min(700, 240 + 25 * tasks.lane.max()))
    shown = tasks.nlargest(MOST_TASKS, "seconds")
    colours = np.where(shown.outcome == "succeeded", np.take(PALETTE, shown.stage.astype(int), mode="wrap"), RED)
    chart.add_bar(
        base=shown.start.tolist(),
        x=shown.seconds.tolist(),
        y=shown.lane.tolist(),
        orientation="h",
        marker={"color": colours.tolist(), "line": {"color": "white", "width": 0.5 * (len(shown) < 300)}},
        hovertext=[
            f"stage {stage}, {outcome}, {seconds:.2f} s"
            for stage, outcome, seconds in zip(shown.stage, shown.outcome, shown.seconds, strict=True)
        ],
        hoverinfo="text",
    )
    chart.update_xaxes(range=[0, timeline.seconds]).update_yaxes(dtick=1 + tasks.lane.max() // 10)
    return chart.update_layout(barmode="overlay")


def breakdown(job: JobLog) -> go.Figure | HTML:
    timeline = Timeline(job)
    if timeline.tasks.empty:
        return paragraph("This log has no task times.")
    parts = timeline.breakdown().sort_values()
    chart = figure("Wall time by cause (shared out from measured task times)", "seconds", "", height=320)
    return chart.add_bar(x=parts, y=parts.index, orientation="h", marker_color=BLUE)


def at_other_sizes(job: JobLog, executors: Sequence[int] = ()) -> go.Figure | HTML:
    sizes = scaling(job, executors)
    if sizes.empty:
        return paragraph("That takes a Spark log with tasks.")
    unit = "cores" if sizes.cores.equals(sizes.executors) else "executors"
    chart = figure("The same tasks on other sizes", unit, "time (s)", height=320)
    chart.add_scatter(x=sizes[unit], y=sizes.seconds, name="modelled", mode="lines+markers", line_color=BLUE)
    own = sizes[sizes.recorded]
    chart.add_scatter(x=own[unit], y=own.seconds, name="measured", mode="markers", marker={"size": 13, "color": GREEN})
    return chart.update_xaxes(type="log", tickvals=sizes[unit]).update_yaxes(rangemode="tozero")


def comparison(before: JobLog, after: JobLog) -> HTML:
    found = compare(before, after)
    parts = {"setting": found.settings, "seconds by cause": found.time, "seconds by stage": found.stages}
    tables = [table(frame.reset_index(names=name).fillna("")).data for name, frame in parts.items() if len(frame)]
    return HTML(f"<h2>Against the later run</h2>{paragraph(log_text.headline(after)).data}{''.join(tables)}")


def plane(jobs: pd.DataFrame, thresholds: tuple[float, float]) -> go.Figure:
    """`jobs` is a job table. The axes are square roots, so that 0 and large values both show."""
    jobs = jobs.dropna(subset=["m1", "m2"])
    names = [class_name(m1, m2, thresholds) for m1, m2 in zip(jobs.m1, jobs.m2, strict=True)]
    title = f"{len(jobs)} jobs whose logs give both measures (measured)"
    chart = figure(title, "m1: weight of the shuffle", "m2: bytes written for each byte read", height=460)
    for (name, engine), group in jobs.assign(kind=names).groupby(["kind", "engine"]):
        chart.add_scatter(
            x=np.sqrt(group.m1),
            y=np.sqrt(group.m2),
            name=f"{name}, {engine}",
            mode="markers",
            marker={
                "color": _CLASS_COLOURS[str(name)],
                "size": 11,
                "symbol": "circle" if engine == "spark" else "square",
            },
            hovertext=[
                plain(f"{row['path']}: m1 {row['m1']:.2f}, m2 {row['m2']:.2f}") for row in group.to_dict("records")
            ],
            hoverinfo="text",
        )
    ticks = [0, 0.1, 0.25, 0.5, 1, 2, 4, 9, 25, 100]
    chart.add_vline(thresholds[0] ** 0.5, line=DOTTED, opacity=1).add_hline(
        thresholds[1] ** 0.5, line=DOTTED, opacity=1
    )
    axis = {"tickvals": np.sqrt(ticks), "ticktext": ticks}
    return chart.update_xaxes(axis).update_yaxes(axis).update_layout(showlegend=True)
