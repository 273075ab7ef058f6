"""A log's story, as lines for a terminal."""

import re
import shlex
from collections.abc import Iterator

import pandas as pd

from toolkit.classify.compare import Comparison
from toolkit.classify.gunther import Classification
from toolkit.engines.run import Finding
from toolkit.logs.job_log import JobLog
from toolkit.units import counted, show_seconds

_MOST_ROWS = 12


def printable(text: str) -> str:
    """A job's name must not move the cursor."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def headline(job: JobLog) -> str:
    engine = f"Spark {job.version or ''}".strip() if job.engine == "spark" else "MapReduce"
    attempt = f"attempt {job.attempt}" if job.attempt else None
    facts = ", ".join(filter(None, [engine, job.id, attempt]))
    time = f" in {show_seconds(job.seconds)}" if job.seconds is not None else ""
    tasks = f", {counted(len(job.tasks), 'task')}" if len(job.tasks) else ""
    status = "outcome unknown" if job.status == "unknown" else job.status
    return f"{job.name or 'Job'} ({facts}): {status}{time}{tasks}."


def saving(finding: Finding) -> str:
    if finding.cost_share:
        return f"may save {finding.cost_share:.0%} of the {'memory' if 'memory' in finding.kind else 'cores'}"
    if finding.share == 1:
        return "it cost the whole run"
    seconds = "" if finding.seconds is None else f"{show_seconds(finding.seconds)}, "
    return f"may save {seconds}{finding.share:.0%} of the time"


def flags(job: JobLog, finding: Finding) -> str:
    flag = "--conf" if job.engine == "spark" else "-D"
    # Commands nearly always hold a --master, which would win over a --conf.
    pairs = (("--master", v) if k == "spark.master" else (flag, f"{k}={v}") for k, v in finding.settings.items())
    return shlex.join(word for pair in pairs for word in pair)


def no_findings(job: JobLog) -> str:
    if len(job.tasks):
        return "Nothing stands out."
    return "Nothing stands out, but this log has no tasks, so it shows little." if job.counters else "No task ran."


def class_line(kind: Classification) -> str:
    measures = ", ".join(
        f"{n} = {'missing' if m is None else f'{m:.2f}'}" for n, m in (("m1", kind.m1), ("m2", kind.m2))
    )
    ruled_out = f" It rules out {', '.join(kind.ruled_out)}." if kind.ruled_out else ""
    return f"Gunther's class: {kind.name or 'unknown'} ({measures}).{ruled_out}"


def story(job: JobLog, findings: list[Finding], kind: Classification, scaling: pd.DataFrame) -> Iterator[str]:
    if job.settings_only:
        yield f"{job.path}: {len(job.settings)} settings, and no run to diagnose."
        yield from (f"  {name} = {value}" for name, value in job.settings.items())
        return
    yield from filter(None, [headline(job), job.error, *job.notes])
    yield "\nFindings (evidence measured, savings modelled):" if findings else f"\n{no_findings(job)}"
    for number, finding in enumerate(findings, 1):
        yield f"\n{number}. {finding.kind.capitalize()}: {saving(finding)}\n   {finding.evidence}\n   {finding.advice}"
        if finding.settings:
            yield f"   Try: {flags(job, finding)}"
    yield f"\n{class_line(kind)}"
    if len(scaling):
        yield "\nAt other sizes (modelled):"
        for row in scaling.to_dict("records"):
            size = counted(row["executors"], "core" if row["cores"] == row["executors"] else "executor")
            yield f"  {size:>15}  {show_seconds(row['seconds']):>9}{'  (this run)' * row['recorded']}"


def table(frame: pd.DataFrame, *, index: bool = False) -> str:
    with pd.option_context("display.max_colwidth", 70):
        return frame.fillna(float("nan")).to_string(index=index, na_rep="-", float_format=lambda x: f"{x:,.2f}")


def comparison(before: JobLog, after: JobLog, found: Comparison) -> Iterator[str]:
    yield f"Before: {headline(before)}\nAfter:  {headline(after)}"
    yield from (*before.notes, *after.notes)
    if not (before.settings and after.settings):
        yield "\nThe logs do not both hold settings."
    elif found.settings.empty:
        yield "\nNo setting changed."
    parts = {
        "Settings that changed": found.settings,
        "Where the time went (s)": found.time,
        "Stages that moved most (s)": found.stages.head(_MOST_ROWS),
        "Counters that changed": found.counters,
    }
    yield from (f"\n{title}:\n{table(frame, index=True)}" for title, frame in parts.items() if len(frame))
