"""`toolkit.record`: runs a job at many configurations, and keeps the runs as a table to replay."""

import csv
import io
import json
import math
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np

from toolkit.energy.meter import Meter
from toolkit.engines.presets import rule_of_thumb
from toolkit.engines.replay import DETAILS, TABLE, RecordedRun
from toolkit.engines.run import Run
from toolkit.errors import InputError
from toolkit.files import write_whole
from toolkit.knob import as_text
from toolkit.logs.configs import modern_name
from toolkit.nodes import local
from toolkit.space import Config, Key, Space
from toolkit.study.objective import Objective
from toolkit.study.opening import Job, SpaceLike, as_engine, as_space, open_study
from toolkit.study.planning import settle
from toolkit.study.records import Plan, Record, Role
from toolkit.study.runner import Runner, Say
from toolkit.study.store import stored_header
from toolkit.units import duration, show_seconds

FORMAT, ABOUT, STUDY = 1, "about.json", "study"
MAX_POINTS = 2000
REFERENCE_EVERY = 20


def design(space: Space, start: Config, thumb: Config, points: int, seed: int) -> list[Config]:
    """The job's own settings, the rule of thumb, then random configurations. A longer design extends a shorter one."""
    rng = np.random.default_rng(seed)
    chosen: dict[Key, Config] = {space.key(start): start}
    if space.allows(thumb):
        chosen.setdefault(space.key(thumb), thumb)
    while len(chosen) < points and (config := space.untried(chosen, rng)):
        chosen[space.key(config)] = config
    return [space.active(config) for config in chosen.values()]


def _csv_line(cells: Sequence[object]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="\n").writerow(cells)
    return line.getvalue()


class _Recorder:
    def __init__(self, runner: Runner, plan: Plan, folder: Path) -> None:
        self.runner, self.plan, self.folder = runner, plan, folder
        self.study = runner.study
        # Not the study's space, which shrinks when a knob turns out to have no effect: the points must stay the same.
        self.space = Space(**plan.space).fixing({name: plan.start[name] for name in plan.left_out})
        self.start = {name: plan.start[name] for name in self.space.knobs}
        advised = rule_of_thumb(runner.baseline.cores or runner.engine.cores())
        self.thumb = self.start | {
            name: knob.nearest(advised[modern_name(name)])
            for name, knob in self.space.knobs.items()
            if modern_name(name) in advised
        }
        self.due = 0
        self._written: dict[int, tuple[str, str]] = {}

    def run(self, points: int, repeats: int) -> None:
        configs = design(self.space, self.start, self.thumb, points, seed := self.study.header.seed)
        count = math.ceil(len(configs) / 10)
        self.due = len(configs) + repeats * count + len(configs) // REFERENCE_EVERY + 1
        firsts = []
        for number, config in enumerate(configs):
            firsts.append(self._run("trial", number, config))
            if (number + 1) % REFERENCE_EVERY == 0:
                self._run("recheck", number, self.start)
        finished = [(r.run.seconds or 0, r.trial) for r in firsts if r.run and r.outcome == "succeeded"]
        best = [number for _, number in sorted(finished)[:count]]
        for repeat in range(repeats):
            for number in np.random.default_rng([seed, repeat]).permutation(best).tolist():
                self._run("confirm", number, configs[number], repeat)
        self._run("recheck", len(configs), self.start)

    def _run(self, role: Role, number: int, config: Config, repeat: int = 0) -> Record:
        held = len(self.study.records)
        record = self.runner.run(role, number, self.plan.changes(config), repeat=repeat)
        self.due -= 1
        if len(self.study.records) > held and record.run:
            self.save()
            result = f"{record.outcome}: {record.reason}" if record.reason else show_seconds(record.run.seconds or 0)
            left = show_seconds(self.due * self.study.spent_seconds / len(self.study.records))
            self.runner.say(f"point {number if record.changes else 0:>3}  {result:>7}  about {left} left")
        return record

    def _lines(self, record: Record, run: Run) -> tuple[str, str]:
        """Of the table, and of the details."""
        config = dict.fromkeys(self.start) | self.space.active(self.start | record.changes)
        seconds = round(float(run.seconds or 0), 3)
        cells = ["" if value is None else as_text(value) for value in config.values()]
        # The job's settings and last words name this machine's folders, and a recording is made to be shared.
        run = msgspec.structs.replace(run, seconds=seconds, reason=record.reason, settings=None, detail=None)
        details = msgspec.json.encode(RecordedRun(config, run)).decode()
        return _csv_line([*cells, seconds if record.outcome == "succeeded" else ""]), f"{details}\n"

    def save(self) -> None:
        for record in self.study.records:
            if record.run and record.outcome != "interrupted" and record.launch not in self._written:
                self._written[record.launch] = self._lines(record, record.run)
        lines = self._written.values()
        write_whole(self.folder / DETAILS, "".join(details for _, details in lines))
        write_whole(self.folder / TABLE, _csv_line([*self.start, "value"]) + "".join(row for row, _ in lines))

    def describe(self, *, points: int, repeats: int, complete: bool) -> None:
        header = self.study.header
        about = {
            "format": FORMAT,
            "job": self.runner.engine.origin or header.name,
            "value": "measured wall seconds of the whole command; rows are in the order of running",
            "complete": complete,
            "options": {"points": points, "repeats": repeats, "seed": header.seed},
            "rule of thumb": self.thumb,
            "no effect": self.study.left_out,
            "recorded": header.created[:10],
            "machine": header.machine,
            "versions": {"tunebook": version("tunebook")} | self.runner.engine.versions(),
        }
        write_whole(self.folder / ABOUT, json.dumps(about, indent=2) + "\n")


def _check_folder(folder: Path) -> None:
    if header := stored_header(folder / STUDY):
        if header.machine != local.describe():
            raise InputError(f"{folder} was begun on another machine, whose times differ. Choose another folder.")
    elif taken := [name for name in (TABLE, DETAILS, ABOUT) if (folder / name).exists()]:
        raise InputError(f"{folder} holds a {taken[0]}, but no `{STUDY}` to resume it from. Choose another folder.")


def record(
    job: Job,
    *,
    output: str | Path,
    space: SpaceLike = None,
    points: int | None = None,
    repeats: int = 3,
    seed: int = 0,
    timeout: str | float | None = None,
    meter: Meter | None = None,
    say: Say | None = partial(print, flush=True),  # noqa: B008
    **permissions: bool,
) -> Path:
    """Records `points` configurations, by default all, in the folder `output`. The same call resumes it.

    The best tenth run `repeats` times more. The other options are those of `toolkit.tune`.
    """
    if repeats < 0 or (points is not None and not 2 <= points <= MAX_POINTS):
        raise InputError(f"A recording takes 2 to {MAX_POINTS:,} points, and 0 or more repeats.")
    engine, grid, folder = as_engine(job, meter, **permissions), as_space(space), Path(output)
    limit = None if timeout is None else duration(timeout)
    if not engine.live:
        raise InputError("A replay has no fresh runs to record.")
    _check_folder(folder)
    with open_study(folder / STUDY, engine, grid, objective=Objective(), method="record", seed=seed) as study:
        runner = Runner(study, engine, timeout_seconds=limit, say=say or (lambda line: None))
        try:
            recorder = _Recorder(runner, settle(runner, grid), folder)
            if (points := points or recorder.space.size) > MAX_POINTS:
                raise InputError(f"The space has {points:,} configurations. Say how many to run, with --points.")
            recorder.describe(points=points, repeats=repeats, complete=False)
            recorder.run(points, repeats)
            recorder.save()
            recorder.describe(points=points, repeats=repeats, complete=True)
        finally:
            runner.say_if_unfinished()
    return folder / TABLE
