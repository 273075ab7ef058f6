"""`toolkit.tune`: from a job to a finished study."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from optuna.samplers import BaseSampler

from toolkit.energy.meter import Meter
from toolkit.search.tuner import method_name
from toolkit.study.history import Source, read_history
from toolkit.study.loop import run_study, show_settings
from toolkit.study.opening import Job, SpaceLike, as_engine, as_objective, as_space, open_study
from toolkit.study.planning import Budget
from toolkit.study.runner import Runner, Say
from toolkit.study.store import Study, stored_header
from toolkit.units import duration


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
    job: Job,
    *,
    study: str | Path | None = None,
    space: SpaceLike = None,
    trials: int | None = None,
    time: str | float | None = None,
    objective: str = "time",
    deadline: str | float | None = None,
    core_price: float | None = None,
    gb_price: float | None = None,
    meter: Meter | None = None,
    method: str | BaseSampler | None = None,
    history: Iterable[Source] | Source = (),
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
    `meter` comes from `toolkit.best_meter`. `say` is given each line of progress; None is silent.
    """
    engine = as_engine(
        job,
        meter,
        safe_to_rerun=safe_to_rerun,
        tune_output_compression=tune_output_compression,
        tune_single_reducer=tune_single_reducer,
    )
    folder, searched, past = Path(study or f"study-{engine.name}"), as_space(space), read_history(history)
    if not method and (earlier := stored_header(folder)):
        method = earlier.method
    name = method_name(method)
    budget = Budget.of(name, trials=trials, seconds=_seconds(time), pairs=pairs)
    goal, limit = as_objective(engine, objective, deadline, core_price, gb_price), _seconds(timeout)
    say = say or (lambda line: None)
    with open_study(folder, engine, searched, objective=goal, method=name, seed=seed) as stored:
        run_study(Runner(stored, engine, timeout_seconds=limit, say=say), searched, budget, method=method, history=past)
    _announce(stored, say)
    return stored
