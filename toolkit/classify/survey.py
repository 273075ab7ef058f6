"""Many jobs in one table."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from toolkit.classify.diagnosis import diagnose
from toolkit.classify.gunther import THRESHOLD, clustered_threshold, gunther_class
from toolkit.errors import InputError
from toolkit.logs.job_log import JobLog

_FACTS = ("path", "engine", "id", "attempt", "name", "status", "seconds")


def summarize(job: JobLog) -> dict[str, Any]:
    """The job as plain data, without its tasks: those of many logs would not fit in memory."""
    facts = {name: getattr(job, name) for name in (*_FACTS, "version", "error", "notes", "counters", "settings")}
    return facts | {"findings": diagnose(job)}


def thresholds_for(summaries: list[dict[str, Any]], threshold: float | str) -> tuple[float, float]:
    """`threshold` is a number, or "auto" to find one for each measure by clustering."""
    if threshold == "auto":
        measures = [gunther_class(summary["counters"]) for summary in summaries]
        return clustered_threshold(m.m1 for m in measures), clustered_threshold(m.m2 for m in measures)
    if isinstance(threshold, str) or not threshold > 0:
        raise InputError(f"The threshold must be a positive number or 'auto', not {threshold!r}.")
    return threshold, threshold


def tabulate(summaries: list[dict[str, Any]], thresholds: tuple[float, float]) -> pd.DataFrame:
    rows = []
    for summary in summaries:
        kind, first = gunther_class(summary["counters"], thresholds), next(iter(summary["findings"]), None)
        found = (first.kind, first.seconds) if first else (None, None)
        rows.append((*(summary[name] for name in _FACTS), kind.m1, kind.m2, kind.name, *found))
    columns = [*_FACTS, "m1", "m2", "class", "first finding", "modelled saving (s)"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(["seconds", "m1", "m2", columns[-1]], float))


def job_table(jobs: Iterable[JobLog], *, threshold: float | str = THRESHOLD) -> pd.DataFrame:
    """A row for each job: its outcome, its class and its first finding."""
    summaries = [summarize(job) for job in jobs]
    return tabulate(summaries, thresholds_for(summaries, threshold))
