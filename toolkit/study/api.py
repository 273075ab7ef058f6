"""`toolkit.tune`: from a job to a finished study."""

import errno
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from toolkit.engines.base import Engine
from toolkit.engines.from_command import engine_for
from toolkit.engines.presets import gunther_space
from toolkit.errors import TunebookError
from toolkit.nodes import local
from toolkit.search.tuner import check_method
from toolkit.space import Space
from toolkit.study.loop import run_study, show_settings
from toolkit.study.objective import Objective
from toolkit.study.planning import Budget
from toolkit.study.records import Header
from toolkit.study.runner import Runner, Say
from toolkit.study.store import Study
from toolkit.units import duration

DEFAULT_TRIALS = 20


def _space(space: Space | Mapping[str, Any] | str | Path | None) -> Space | None:
    if isinstance(space, str | Path):
        return gunther_space() if space == "gunther" else Space.load(space)
    return Space(space) if isinstance(space, Mapping) else space


def _seconds(value: str | float | None) -> float | None:
    return None if value is None else duration(value)


def _announce(study: Study, say: Say) -> None:
    if verdict := study.verdict:
        say("\n".join(["", verdict.summary, *verdict.notes]))
        if verdict.command and verdict.settings_file:
            say(f"\n  {verdict.command}\n\nThe same settings are in {study.folder / verdict.settings_file}")
        elif verdict.settings:
            say(f"\n  {show_settings(verdict.settings)}\n")


def tune(
    job: Engine | str | Sequence[str | PathLike[str]],
    *,
    study: str | Path | None = None,
    space: Space | Mapping[str, Any] | str | Path | None = None,
    trials: int | None = None,
    time: str | float | None = None,
    objective: str = "time",
    deadline: str | float | None = None,
    core_price: float | None = None,
    gb_price: float | None = None,
    method: str | None = None,
    seed: int = 0,
    pairs: int | None = None,
    timeout: str | float | None = None,
    safe_to_rerun: bool = False,
    tune_output_compression: bool = False,
    tune_single_reducer: bool = False,
    say: Say | None = partial(print, flush=True),  # noqa: B008
) -> Study:
    """Tunes `job`, a command or an engine, and confirms the winner. The same call on the same `study` resumes it.

    The options are those of `tunebook tune`. Durations are seconds, or text such as "10min".
    `say` is given each line of progress; None is silent.
    """
    budget = Budget(
        trials=DEFAULT_TRIALS if trials is None and time is None else trials,
        seconds=_seconds(time),
        pairs=pairs,
        timeout_seconds=_seconds(timeout),
    )
    if not isinstance(job, Engine):
        job = engine_for(
            job,
            safe_to_rerun=safe_to_rerun,
            tune_output_compression=tune_output_compression,
            tune_single_reducer=tune_single_reducer,
        )
    if searched := _space(space):
        job.check_space(searched)
    header = Header(
        id=secrets.token_hex(4),
        name=job.name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=local.describe(),
        live=job.live,
        job=job.identity(),
        space=searched.describe() if searched else None,
        objective=Objective(objective, _seconds(deadline), core_price, gb_price),
        method=check_method(method, seed),
        seed=seed,
    )
    say = say or (lambda line: None)
    try:
        with Study.writing(Path(study or f"study-{job.name}"), header) as stored:
            run_study(Runner(stored, job, timeout_seconds=budget.timeout_seconds, say=say), searched, budget)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise TunebookError(
            f"The disk is full ({error}). Finished trials are kept: free some space, then run the same command again."
        ) from None
    _announce(stored, say)
    return stored
