"""Records a table of two jobs, alone and together."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from itertools import product
from pathlib import Path

import msgspec
import numpy as np

from toolkit.colocate import tables
from toolkit.colocate.setting import DEFAULT, OWN, PairSetting, Setting, free_properties
from toolkit.colocate.solo import Known
from toolkit.colocate.tables import ABOUT, TURNS, About, Recorded, Use
from toolkit.colocate.together import Member, run_together
from toolkit.energy.choice import best_meter
from toolkit.engines.base import Launch
from toolkit.engines.live import LiveEngine
from toolkit.errors import InputError, TunebookError
from toolkit.files import cut_torn_line, held_folder, write_json
from toolkit.nodes import local
from toolkit.study.runner import Say
from toolkit.units import show_seconds

SETTINGS = {"training": 12, "test": 24}
RUNS_OF_THE_BEST, MAX_RERUNS = 3, 4

type Step = tuple[PairSetting, int | None]


def hardware_settings(job: Known) -> list[Setting]:
    return [setting for setting in job.settings() if not setting.partitions and not setting.block_mb]


def application_settings(job: Known) -> list[Setting]:
    return [setting for setting in job.settings() if setting.cores == 1 and not setting.memory_gb]


def fair_share(jobs: Sequence[Known]) -> PairSetting:
    """Half the cores each, and the larger heap."""
    halves = (min(hardware_settings(job)[::-1], key=lambda setting: abs(setting.cores - 0.5)) for job in jobs)
    return PairSetting(next(halves), next(halves))


def design(jobs: Sequence[Known], use: Use) -> list[Step]:
    """The default runs first, last and in the middle. The rest is shuffled."""
    rng = np.random.default_rng([job.peak_bytes for job in jobs])  # Differs by table, and stays on a resume.
    every = [PairSetting(first, second) for first, second in product(jobs[0].settings(), jobs[1].settings())]
    shuffled = (every[place] for place in rng.permutation(len(every)))
    chosen = list(dict.fromkeys([DEFAULT, fair_share(jobs), *shuffled]))[1 : SETTINGS[use]]
    steps: list[Step] = [(setting, None) for setting in chosen]
    for place, job in enumerate(jobs):
        own = dict.fromkeys([OWN, *hardware_settings(job), *(application_settings(job) if use == "test" else ())])
        steps += [(PairSetting(setting), place) for setting in own]
    steps = [steps[place] for place in rng.permutation(len(steps))]
    default, half = (DEFAULT, None), len(steps) // 2
    return [default, *steps[:half], default, *steps[half:], default]


def _next_step(turns: list[Recorded], about: About) -> Step | None:
    if len(turns) < 2:
        return DEFAULT, len(turns)
    steps, done = design(tables.profiles(turns, about), about.use), len(turns) - 2
    if done < len(steps):
        return steps[done]
    # A test is judged against the best setting, which must not be one lucky run.
    best, results = min(tables.repeats(turns).items(), key=lambda item: tables.typical(item[1]).cost.edp)
    again = about.use == "test" and len(results) < RUNS_OF_THE_BEST and done < len(steps) + MAX_RERUNS
    return (best, None) if again else None


def _run(engines: Sequence[LiveEngine], step: Step, turns: list[Recorded]) -> Recorded:
    (setting, alone), is_profile = step, len(turns) < 2
    places = (0, 1) if alone is None else (alone,)
    members = [Member(engines[place], Launch(), () if is_profile else turns[place].properties) for place in places]
    outcome = run_together(members, setting, best_meter())
    if not outcome.cost:
        problems = [run.reason for run in outcome.runs] + [outcome.energy and outcome.energy.problem]
        raise TunebookError(next(filter(None, problems), "Only jobs that run on this machine can be recorded."))
    properties = free_properties(members[0].engine, outcome.runs[0]) if is_profile else []
    for run in outcome.runs:
        run.settings = None  # They name this machine's folders.
        if not is_profile:
            run.counters, run.stages, run.findings, run.energy = {}, [], [], None
    return Recorded(setting, outcome, alone, properties)


def record_pair(
    first: LiveEngine, second: LiveEngine, *, size: str, use: Use, output: str | Path, say: Say = print
) -> tables.PairTable:
    """Reruns both jobs many times. The same call resumes it, on the same machine."""
    folder = Path(output)
    about = About(
        jobs=(first.name, second.name),
        size=size,
        use=use,
        recorded=str(date.today()),
        machine=local.describe(),
        versions={"tunebook": version("tunebook")} | first.versions() | second.versions(),
    )
    with held_folder(folder, ABOUT, "table of pairs"):
        if (folder / ABOUT).exists():
            begun = tables.read_about(folder)
            if msgspec.structs.replace(about, recorded=begun.recorded, complete=begun.complete) != begun:
                raise InputError(f"{folder} was begun with other jobs, or on another machine. Choose another folder.")
            about = begun
        write_json(folder / ABOUT, about)
        cut_torn_line(folder / TURNS)
        with (folder / TURNS).open("ab", buffering=0) as file:
            turns = tables.read_turns(folder)
            while not about.complete and (step := _next_step(turns, about)):
                turns.append(turn := _run((first, second), step, turns))
                file.write(msgspec.json.encode(turn) + b"\n")
                who = " + ".join(about.jobs) if turn.alone is None else about.jobs[turn.alone]
                say(f"turn {len(turns):>2}  {show_seconds(turn.result.cost.seconds):>7}  {who}")
        write_json(folder / ABOUT, msgspec.structs.replace(about, complete=True))
    return tables.PairTable(folder)
