"""`tunebook run`: whatever goes wrong with tunebook, the job runs, and it runs once."""

import hashlib
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from toolkit.energy.meter import Meter
from toolkit.engines.from_command import engine_for
from toolkit.engines.live import LiveEngine, scratch_folder
from toolkit.errors import InputError, TunebookError
from toolkit.files import code_digest, held_folder
from toolkit.logs.configs import modern_name
from toolkit.logs.secrets import Scrubber
from toolkit.logs.spark_settings import DEFAULTS
from toolkit.nodes.foreground import Foreground
from toolkit.nodes.process import command_words, processes
from toolkit.space import Space
from toolkit.study.history import read_history
from toolkit.study.nights import METHOD, Nights
from toolkit.study.objective import Objective
from toolkit.study.opening import SpaceLike, as_objective, as_space, open_study
from toolkit.study.runner import Say
from toolkit.study.store import HEADER, NIGHTS, Study, eras

_SIZING = re.compile(r"memory|cores|instances|master|deployMode|parallelism|^io\.|^mapreduce\.(?!job\.(name|tags))")


def _to_stderr(line: str) -> None:
    with suppress(OSError):
        print(f"tunebook: {line}", file=sys.stderr, flush=True)


def _identity(engine: LiveEngine, space: Space | None) -> dict[str, Any]:
    """Arguments and other settings may hold the date. With new code or a new size, old nights prove nothing safe."""
    knobs = {*DEFAULTS, *map(modern_name, space.knobs if space else ())}
    own = {
        name: value for name, value in sorted(engine.own_settings().items()) if name in knobs or _SIZING.search(name)
    }
    return {"name": engine.name, "code": code_digest(engine.parsed.file), "settings": engine.scrubber.settings(own)}


def _history(root: Path, name: str, own: Path) -> list[pd.DataFrame]:
    """The latest nights of another version of the job, and what `tune` found in the same folder."""
    tables = []
    for folder in [era for era in eras(root) if era != own][-1:] + [root] * (root / HEADER).exists():
        with suppress(TunebookError):
            tables += read_history(study) if (study := Study(folder)).header.name == name else []
    return tables


def _night(
    engine: LiveEngine, root: Path, space: Space | None, goal: Objective, foreground: Foreground, say: Say
) -> None:
    with held_folder(root, HEADER, "study"):
        job, earlier = _identity(engine, space), eras(root)
        key = hashlib.sha256(msgspec.json.encode([job, goal, space and space.describe()])).hexdigest()[:8]
        folder = root / NIGHTS / key
        if earlier and folder not in earlier:
            say("the job's code, its own settings or the options have changed, so it starts from its own settings.")
        with open_study(folder, engine, space, objective=goal, method=METHOD, seed=0, job=job) as study:
            for record in study.unended():
                if not processes(launch := study.launch(record).id):
                    shutil.rmtree(scratch_folder(launch), ignore_errors=True)
                study.end(record)
            nights = Nights(study, engine, say)
            nights.run(nights.choose(space, [] if study.plan else _history(root, engine.name, folder)), foreground)


def run_once(
    command: str | Sequence[str | PathLike[str]],
    *,
    study: str | Path,
    space: SpaceLike = None,
    objective: str = "time",
    deadline: str | float | None = None,
    core_price: float | None = None,
    gb_price: float | None = None,
    meter: Meter | Callable[[], Meter] | None = None,
    say: Say = _to_stderr,
) -> int:
    """Runs `command` exactly once, with one careful step from what `study` has learned, and gives its exit status.

    The options are those of `tunebook run`. Making a `meter` can fail, so a function that makes it will do.
    """
    words = command_words(command)
    if not words:
        raise InputError("Give a command after `--`.")
    foreground, own = Foreground(), (words, dict[str, str]())
    try:
        engine = engine_for(words, safe_to_rerun=True)
        own = engine.own_command()
        engine.meter = (meter() if callable(meter) else meter) or engine.meter
        goal = as_objective(engine, objective, deadline, core_price, gb_price)
        _night(engine, Path(study).absolute(), as_space(space), goal, foreground, say)
    except KeyboardInterrupt:
        if foreground.exit_status is None:
            raise
    except Exception as error:
        outcome = "The job runs with its own settings." if foreground.exit_status is None else "Nothing was learned."
        say(f"{Scrubber().text(str(error) or repr(error)).rstrip('.')}. {outcome}")
    if foreground.exit_status is None:
        foreground.run(*own)
    return foreground.exit_status or 0
