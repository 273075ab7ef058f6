"""A study's folder: study.json, an Optuna journal, each launch's logs, and the results."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import optuna
import pandas as pd
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from toolkit.engines.base import Launch
from toolkit.engines.run import ENERGY_COLUMNS, energy_columns
from toolkit.errors import InputError, TunebookError
from toolkit.files import cut_torn_line, held_folder, write_json
from toolkit.logs.configs import modern_name
from toolkit.space import Config, Space
from toolkit.study.records import FORMAT, Header, Plan, Record, Role, Verdict

HEADER, JOURNAL, NIGHTS = "study.json", "journal.log", "nights"
_MUST_MATCH = ("job", "space", "objective", "method", "seed")


class _HeldLock(JournalFileOpenLock):
    """The folder's lock already admits one writer. Optuna's own would outlive a kill -9 by 30 s."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _read_header(folder: Path) -> Header:
    try:
        raw = msgspec.json.decode((folder / HEADER).read_bytes(), type=dict[str, Any])
        if raw.get("format") != FORMAT:
            raise InputError(f"{folder} has study format {raw.get('format')}, and this tunebook reads format {FORMAT}.")
        return msgspec.convert(raw, Header)
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} is not a study: it has no {HEADER}.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / HEADER} is damaged: {error}.") from None


def stored_header(folder: Path) -> Header | None:
    """Of the study in `folder`, if there is one. The journal is not read."""
    return _read_header(folder) if (folder / HEADER).exists() else None


def eras(folder: Path) -> list[Path]:
    """The studies that `tunebook run` keeps in `folder`, one for each version of the job, the last used last."""
    return [file.parent for file in sorted(folder.glob(f"{NIGHTS}/*/{JOURNAL}"), key=lambda file: file.stat().st_mtime)]


class Study:
    """A study on disk. It can be read at any time, also while it runs."""

    def __init__(self, folder: str | Path) -> None:
        if not Path(folder, HEADER).exists():
            folder = [folder, *eras(Path(folder))][-1]
        self.folder = Path(folder).absolute()
        self.header = _read_header(Path(folder))
        journal = str(self.folder / JOURNAL)
        try:
            self.storage = JournalStorage(JournalFileBackend(journal, _HeldLock(journal)))
            self._launches = optuna.load_study(study_name="launches", storage=self.storage)
        except (ValueError, KeyError) as error:
            raise InputError(f"{journal} is damaged: {error}.") from None
        stored = self._launches.get_trials(deepcopy=False)[self.header.first_launch :]
        self.records = [msgspec.convert(t.user_attrs["record"], Record) for t in stored if t.user_attrs]
        self.plan: Plan | None = msgspec.convert(self._launches.user_attrs.get("plan"), Plan | None)
        self.verdict: Verdict | None = msgspec.convert(self._launches.user_attrs.get("verdict"), Verdict | None)

    @classmethod
    @contextmanager
    def writing(cls, folder: Path, header: Header) -> Iterator[Study]:
        """Creates or resumes the study, and keeps other processes out of it."""
        with held_folder(folder, HEADER, "study"):
            if (folder / HEADER).exists():
                _read_header(folder)
            _open_journal(folder / JOURNAL)
            if not (folder / HEADER).exists():
                write_json(folder / HEADER, header)
            study = cls(folder)
            study._expect(header)
            yield study

    def _expect(self, header: Header) -> None:
        wanted, stored = (msgspec.json.decode(msgspec.json.encode(h)) for h in (header, self.header))
        differing = [name for name in _MUST_MATCH if wanted[name] != stored[name]]
        if differing and self.plan:
            name = differing[0]
            parts = [k for k, v in stored[name].items() if v != wanted[name].get(k)] if name == "job" else []
            raise InputError(
                f"The study {self.folder} has a different {name}{f' (its {parts[0]})' if parts else ''}:"
                f" {stored['job'].get('command', self.header.name) if parts else stored[name] or 'the default'}."
                " Resume it as it was started, or choose another folder."
            )
        if differing:
            first_launch = len(self._launches.get_trials(deepcopy=False))
            self.header = msgspec.structs.replace(header, id=self.header.id, first_launch=first_launch)
            write_json(self.folder / HEADER, self.header)
            # An unfinished launch stays until it has been cleaned up after.
            self.records = [record for record in self.records if not record.run]

    def launch(self, record: Record) -> Launch:
        return Launch(f"{self.header.id}-{record.launch}", self.folder / "runs" / f"{record.launch:04}")

    def begin(self, role: Role, trial: int, repeat: int, changes: Config) -> Record:
        """Takes a launch number. It is on disk before the job starts, so it is never used again."""
        handle = self._launches.ask()
        record = Record(launch=handle.number, role=role, trial=trial, repeat=repeat, changes=changes)
        handle.set_user_attr("record", msgspec.to_builtins(record))
        self.records.append(record)
        return record

    def end(self, record: Record) -> None:
        trial = self._launches.get_trials(deepcopy=False)[record.launch]
        self.storage.set_trial_user_attr(trial._trial_id, "record", msgspec.to_builtins(record))
        seconds = record.run.seconds if record.run else None
        self._launches.tell(record.launch, seconds, state=None if seconds else optuna.trial.TrialState.FAIL)

    def unended(self) -> list[Record]:
        """The launches that were under way when a tuner died."""
        trials = self._launches.get_trials(deepcopy=False)
        return [record for record in self.records if not trials[record.launch].state.is_finished()]

    def save_plan(self, plan: Plan) -> None:
        self._launches.set_user_attr("plan", msgspec.to_builtins(plan))
        self.plan = plan

    def save_verdict(self, verdict: Verdict | None) -> None:
        self._launches.set_user_attr("verdict", msgspec.to_builtins(verdict))
        self.verdict = verdict

    @property
    def spent_seconds(self) -> float:
        return sum(record.elapsed_seconds for record in self.records)

    @property
    def left_out(self) -> dict[str, str]:
        """The knobs that are not searched, and why."""
        if not self.plan:
            return {}
        found = {name: why for record in self.records if record.run for name, why in record.run.ineffective.items()}
        return {
            name: found[modern_name(name)] for name in self.plan.start if modern_name(name) in found
        } | self.plan.left_out

    @property
    def space(self) -> Space:
        """What is searched."""
        if not self.plan:
            raise TunebookError(f"The study {self.folder} has no finished baseline yet.")
        return Space(**self.plan.space).fixing({name: self.plan.start[name] for name in self.left_out})

    @property
    def energy_origin(self) -> str | None:
        """Of its first energy figure. A study of time may be resumed with another meter, whose figures it omits."""
        known = (r.run.energy for r in self.records if r.run and r.run.energy and r.run.energy.joules)
        return next((energy.origin for energy in known), None)

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each launch: its outcome, its value, then the knobs. Only a run that finished has a value."""
        space, start = self.space, self.plan.start if self.plan else {}
        rows, origin = [], self.energy_origin
        for record in self.records:
            run = record.run
            finished = run is not None and run.status == "succeeded"
            facts = {name: getattr(record, name) for name in ("launch", "role", "trial", "repeat", "outcome", "reason")}
            rows.append(
                facts
                | {"value": self.header.objective.value(run) if run and finished else None}
                | {name: getattr(run, name, None) for name in ("seconds", "core_seconds", "gb_seconds")}
                | (energy_columns(run if finished else None, origin) if origin else {})
                | dict.fromkeys(space.knobs)
                | space.active(start | record.changes)
            )
        numbers = dict.fromkeys(
            ("value", "seconds", "core_seconds", "gb_seconds", *(ENERGY_COLUMNS if origin else ())), float
        )
        return pd.DataFrame(rows, dtype=object).astype(numbers | dict.fromkeys(("launch", "trial", "repeat"), int))

    @property
    def trials(self) -> pd.DataFrame:
        """The search's runs, by trial number."""
        runs = self.runs
        trials = runs[(runs.role == "trial") & (runs.outcome != "interrupted")].drop_duplicates("trial", keep="last")
        return trials.drop(columns=["role", "repeat"]).set_index("trial")

    def __repr__(self) -> str:
        return f"Study({self.folder.name!r}: {self.verdict.summary if self.verdict else 'not finished'})"


def _open_journal(path: Path) -> None:
    cut_torn_line(path)
    with suppress(ValueError):  # Damage is reported when the study is read.
        storage = JournalStorage(JournalFileBackend(str(path), _HeldLock(str(path))))
        if "launches" not in optuna.get_all_study_names(storage):
            optuna.create_study(study_name="launches", storage=storage)
