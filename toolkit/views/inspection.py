"""What `tunebook inspect` prints and saves."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from toolkit.classify import survey
from toolkit.classify.compare import compare as compare_jobs
from toolkit.classify.gunther import gunther_class
from toolkit.classify.scaling import scaling
from toolkit.engines.cluster.fetch import fetch_log, is_remote
from toolkit.errors import InputError
from toolkit.logs.job_log import JobLog
from toolkit.logs.read import read_one, scan_with
from toolkit.views import log_text


def _say(text: str) -> None:
    print(log_text.printable(text))


def _print_json(data: Any) -> None:
    def plain(value: Any) -> Any:
        return value.to_dict("records") if isinstance(value, pd.DataFrame) else value.item()

    print(msgspec.json.format(msgspec.json.encode(data, enc_hook=plain)).decode())


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """A spreadsheet would run text that starts like a formula, so that gets a leading quote."""
    frame.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True).to_csv(path, index=False)


@contextmanager
def local_copies(sources: dict[str, str | None], server: str | None) -> Iterator[dict[str, Any]]:
    """Of those that are on a cluster. They hold secrets, so they do not last."""
    remote = {name: source for name, source in sources.items() if source and (server or is_remote(source))}
    with tempfile.TemporaryDirectory(prefix="tunebook-") if remote else nullcontext("") as folder:
        yield {name: str(fetch_log(source, Path(folder, name), server=server)) for name, source in remote.items()}


def _compare(path: str, other: str, as_json: bool) -> None:
    before, after = read_one(path), read_one(other)
    found = compare_jobs(before, after)
    if as_json:
        tables = {name: frame.reset_index(names="name") for name, frame in vars(found).items()}
        _print_json({"before": survey.summarize(before), "after": survey.summarize(after)} | tables)
    else:
        _say("\n".join(log_text.comparison(before, after, found)))


def inspect(
    *,
    path: str,
    compare: str | None,
    executors: list[int] | None,
    threshold: Any,
    as_json: bool,
    csv: str | None,
    origin: str,
) -> tuple[int, str, dict[str, Any]]:
    """Returns the exit status, then the notebook and the parameters that tell the same story.

    `origin` is where `path` was copied from, or else the same.
    """
    survey.thresholds_for([], threshold)
    if compare:
        if csv:
            raise InputError("--csv lists jobs, and does not go with --compare.")
        _compare(path, compare, as_json)
        return 0, "inspect_log", {"log": path, "compare_with": compare}
    summaries: list[dict[str, Any]] = []
    problems: list[InputError] = []
    stories: list[JobLog] = []  # A folder gets a table, so its jobs' tasks need not be kept.

    def summarized(job: JobLog) -> tuple[JobLog, dict[str, Any]]:
        job.path = job.path if origin == path else job.path.replace(path, origin)
        return job, survey.summarize(job) | ({"scaling": scaling(job, executors)} if as_json else {})

    for found in scan_with(path, summarized):
        if isinstance(found, InputError):
            problems.append(found)
            continue
        summaries.append(found[1])
        stories = [*stories, found[0]] if Path(path).is_file() or len(summaries) == 1 else []
    for problem in problems[: None if summaries else -1]:
        print(log_text.printable(f"tunebook: {problem}"), file=sys.stderr)
    if not summaries:
        raise problems[-1]
    thresholds = survey.thresholds_for(summaries, threshold)
    kinds = [gunther_class(summary["counters"], thresholds) for summary in summaries]
    table = survey.tabulate(summaries, thresholds)
    if as_json:
        jobs = [summary | {"class": kind} for summary, kind in zip(summaries, kinds, strict=True)]
        _print_json({"jobs": jobs, "thresholds": thresholds, "unreadable": list(map(str, problems))})
    elif stories:
        told = zip(stories, summaries, kinds, strict=True)
        _say("\n\n\n".join("\n".join(log_text.story(j, s["findings"], k, scaling(j, executors))) for j, s, k in told))
    else:
        files = [name.removeprefix(f"{Path(path) if origin == path else origin}/") for name in table.path]
        _say(log_text.table(table.assign(path=files).drop(columns=["engine", "id", "attempt"])))
        _say(f"\nThresholds: {thresholds[0]:.2f} for m1, {thresholds[1]:.2f} for m2.")
    if csv:
        write_csv(table, csv)
    if len(summaries) > 1:
        return 0, "classification", {"logs": path, "threshold": str(threshold)}
    return 0, "inspect_log", {"log": path, "threshold": thresholds[0], "executors": " ".join(map(str, executors or ()))}
