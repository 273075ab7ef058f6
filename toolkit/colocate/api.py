"""`toolkit.plan_queue` and `toolkit.run_queue`."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from toolkit.colocate.contention import ContentionModel
from toolkit.colocate.journal import Began, Ended, Journal, Learned, Profiled, Started
from toolkit.colocate.pairs import EdpModel, Example
from toolkit.colocate.planner import POLICIES, Planner
from toolkit.colocate.queue import QueuedJob, QueueLike, profile_keys, read_queue
from toolkit.colocate.schedule import Entry, Schedule, Turn, numbered, plan_turns
from toolkit.colocate.setting import free_properties
from toolkit.colocate.solo import Known
from toolkit.colocate.tables import pair_tables
from toolkit.colocate.together import Member, run_together
from toolkit.energy.choice import best_meter
from toolkit.energy.meter import Meter
from toolkit.engines.base import Launch
from toolkit.engines.live import LiveEngine, scratch_folder
from toolkit.engines.run import Run
from toolkit.errors import InputError, TunebookError, unknown
from toolkit.nodes import local
from toolkit.nodes.frequency import frequency_shares
from toolkit.nodes.process import processes
from toolkit.study.runner import Say

MODELS = ("contention", "mlp")
OWN_WEIGHT = 4  # A pair of the user's own jobs counts for this many of the bundled ones.


def edp_model(name: str = MODELS[0], own: Sequence[Example] = ()) -> EdpModel:
    """Trained on the bundled training pairs, and on `own`."""
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    examples = [*(example for table in pair_tables("training") for example in table.examples()), *own]
    if name == "contention":
        return ContentionModel(examples)
    from toolkit.colocate.mlp import PaperMlp  # It loads scikit-learn.

    return PaperMlp(examples)


def _frequencies(asked: bool) -> tuple[list[float], list[str]]:
    try:
        shares = frequency_shares()
    except TunebookError as error:
        return [1], [f"Frequency is left out. {error}"]
    return (shares, []) if asked else ([1], ["Frequency is left out. Pass --frequency to let it be lowered."])


def _folder(queue: QueueLike, folder: str | Path | None) -> Path:
    if folder is not None:
        return Path(folder)
    if not isinstance(queue, str | Path):
        raise InputError("A queue that is not a file needs a `folder`, to keep its profiles and its progress.")
    return Path(queue).with_name(f"{Path(queue).stem}-colocate")


class _Pass:
    """Over a queue: the jobs that wait, and all that is known of them."""

    def __init__(
        self,
        jobs: list[QueuedJob],
        journal: Journal,
        *,
        policy: str = POLICIES[0],
        model: str = MODELS[0],
        frequency: bool = False,
        meter: Meter | None = None,
        again: bool = False,
        retry: bool = False,
    ) -> None:
        self.jobs, self.journal, self.meter, self._model = jobs, journal, meter or best_meter(), model
        due = ("waiting", "failed", "interrupted") if retry else ("waiting",)
        self.waiting = [job for job in jobs if again or journal.status(job.id) in due]
        key = profile_keys()
        self._keys = {job.id: key(job) for job in self.waiting}
        shares, self._notes = _frequencies(frequency)
        self._planner = Planner(edp_model(model, journal.examples), policy=policy, frequencies=shares)
        self._here = self.meter.origin, local.cores()

    def turns(self) -> Iterator[Turn]:
        found = (self.journal.known.get(self._keys[job.id]) for job in self.waiting)
        valid = (known if known and (known.origin, known.solo.cores) == self._here else None for known in found)
        entries = [Entry(job.name, known, job.may_share) for job, known in zip(self.waiting, valid, strict=True)]
        return plan_turns(entries, self._planner)

    def run(self, turn: Turn, engines: dict[str, LiveEngine]) -> None:
        jobs, journal = [self.waiting[place] for place in turn.places], self.journal
        folders = [journal.folder / "runs" / f"{journal.launches + number:04}" for number in range(1, len(jobs) + 1)]
        members = []
        for job, entry, folder in zip(jobs, turn.entries, folders, strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            launch = Launch(folder=folder)
            members.append(Member(engines[job.id], launch, entry.known.properties if entry.known else ()))
            journal.add(Started(job.id, launch.id, folder.name))
        self.waiting = [job for job in self.waiting if job not in jobs]

        def ended(place: int, run: Run) -> None:
            journal.add(Ended(jobs[place].id, run.status))
            (folders[place] / "run.json").write_bytes(msgspec.json.encode({"job": jobs[place].name, "run": run}))

        turn.outcome = outcome = run_together(members, turn.setting, self.meter, ended)
        match [entry.known for entry in turn.entries], outcome.result:
            case [Known(solo=first), Known(solo=second)], result if result:
                journal.add(Learned(Example((first, second), turn.setting, result, weight=OWN_WEIGHT)))
                self._planner.model = edp_model(self._model, journal.examples)
            case [_], _:
                run = outcome.runs[0]
                if known := Known.of(run, free_properties(members[0].engine, run), local.memory_bytes()):
                    journal.add(Profiled(self._keys[jobs[0].id], known))

    def schedule(self, turns: list[Turn]) -> Schedule:
        waiting, notes, done = {job.id for job in self.waiting}, [], 0
        for job in (job for job in self.jobs if job.id not in waiting):
            if (status := self.journal.status(job.id)) == "succeeded":
                done += 1
                continue
            started = self.journal.started[job.id]
            left = scratch_folder(started.launch)  # It outlives a kill -9.
            place = left if left.exists() else self.journal.folder / "runs" / started.folder
            notes.append(f"{job.name} {'failed' if status == 'failed' else 'was interrupted'}. Its log is in {place}.")
        advice = ["Pass --retry to run such jobs once more."] * bool(notes)
        if done:
            again = " Pass --again to run the queue anew." * (not turns and not notes)
            advice.append(f"{done:,} of {len(self.jobs):,} jobs have finished.{again}")
        return Schedule(turns, self.meter.origin, [*self._notes * bool(turns), *notes, *advice], ok=not notes)


def plan_queue(queue: QueueLike, *, folder: str | Path | None = None, **options: Any) -> Schedule:
    """What `run_queue` would do, with the same options, by what is known now. It runs and writes nothing."""
    planned = _Pass(read_queue(queue), Journal(_folder(queue, folder)), **options)
    return planned.schedule(list(planned.turns()))


def run_queue(
    queue: QueueLike,
    *,
    folder: str | Path | None = None,
    say: Say | None = partial(print, flush=True),  # noqa: B008
    **options: Any,
) -> Schedule:
    """Runs each job that has not run yet, once. The plan is made anew after each turn, with what that taught.

    `policy` is "window" or "paper", and `model` is "contention" or "mlp". With `frequency`, that may be lowered.
    `again` runs the whole queue anew, and `retry` the jobs that failed or were interrupted. `meter` is as for `tune`.
    """
    jobs, turns, say = read_queue(queue), [], say or (lambda line: None)
    with Journal.writing(_folder(queue, folder)) as journal:
        for job, started in journal.started.items():
            if job not in journal.ended and (alive := processes(started.launch)):
                raise TunebookError(f"A job of this queue is still running, as process {alive[0].pid}. Wait for it.")
        running = _Pass(jobs, journal, **options)
        engines = {job.id: job.engine() for job in running.waiting}
        if options.get("again") or not journal.passes:
            journal.add(Began())
        while turn := next(running.turns(), None):
            turns.append(turn)
            say(numbered(len(turns), turn.plan_lines()))
            running.run(turn, engines)
            say(numbered(None, turn.outcome_lines()))
    schedule = running.schedule(turns)
    say("\n" * bool(turns) + schedule.summary)
    return schedule
