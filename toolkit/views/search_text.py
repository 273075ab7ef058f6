"""A study in words and tables."""

import pandas as pd
from IPython.display import HTML
from jinja2 import Environment

from toolkit.knob import as_text
from toolkit.study.loop import show_settings
from toolkit.study.store import Study
from toolkit.units import show_bytes, show_seconds
from toolkit.views.style import table

_TEMPLATES = Environment(autoescape=True)
_VERDICT = _TEMPLATES.from_string("""
<p style="font-size: 1.25em"><b>
{{ verdict.summary if verdict else "This study has not finished, so nothing is confirmed. Run its command again." }}
</b></p>
{% if verdict and verdict.command %}
<pre style="white-space: pre-wrap; overflow-wrap: anywhere">{{ verdict.command }}</pre>
<p>The same settings are in <code>{{ verdict.settings_file }}</code>, in the study's folder.</p>
{% endif %}
{{ changes | safe }}
{% for note in (verdict.notes if verdict else []) %}<p>{{ note }}</p>{% endfor %}
""")
_ABOUT = _TEMPLATES.from_string("""
<ul>
{% if header.job.command %}
<li>Job: <code style="overflow-wrap: anywhere">{{ header.job.command }}</code></li>
{% endif %}
<li>Objective: {{ header.objective.label }}, {{ header.objective.source if header.live else "replayed" }}.
{% if header.objective.deadline_seconds %}Deadline: {{ header.objective.deadline_seconds }} s.{% endif %}</li>
{% if energy and not header.objective.meter %}<li>Energy: {{ energy }}.</li>{% endif %}
<li>Method: {{ header.method }}, seed {{ header.seed }}. {{ launches }} runs took {{ spent }}.</li>
{% if header.live %}
<li>Started {{ header.created }} from {{ header.machine.processor }},
{{ header.machine.cores }} cores, {{ memory }}.</li>
{% endif %}
{% for name, why in left_out.items() %}<li>Left out <code>{{ name }}</code>: {{ why }}.</li>{% endfor %}
</ul>
""")


def verdict(study: Study) -> HTML:
    start = study.plan.start if study.plan else {}
    settings = study.verdict.settings if study.verdict else {}
    rows = [(k, "not set" if start[k] is None else as_text(start[k]), as_text(v)) for k, v in settings.items()]
    changes = table(pd.DataFrame(rows, columns=["setting", "before", "after"])).data if rows else ""
    return HTML(_VERDICT.render(verdict=study.verdict, changes=changes))


def about(study: Study) -> HTML:
    return HTML(
        _ABOUT.render(
            header=study.header,
            launches=len(study.records),
            spent=show_seconds(study.spent_seconds),
            memory=show_bytes(int(study.header.machine["memory_bytes"])),
            energy=study.energy_origin,
            left_out=study.left_out,
        )
    )


def trials(study: Study) -> HTML:
    frame = study.trials
    changes = {record.launch: show_settings(record.changes) or "none: the baseline" for record in study.records}
    columns = {
        study.header.objective.label: frame.value,
        "outcome": frame.outcome,
        "changed settings": frame.launch.map(changes),
        "reason": frame.reason.fillna(""),
    }
    return table(pd.DataFrame(columns).reset_index())
