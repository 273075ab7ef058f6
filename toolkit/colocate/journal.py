"""A queue's folder: which jobs have run, their profiles, and what their pairs cost."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import msgspec
from msgspec import Struct

from toolkit.colocate.pairs import Example
from toolkit.colocate.solo import Known
from toolkit.errors import InputError
from toolkit.files import cut_torn_line, held_folder

FORMAT, JOURNAL = 1, "queue.jsonl"
MAX_EXAMPLES = 1000


class Began(Struct, tag="began"):
    """A pass over the queue, in which each job runs once."""

    format: int = FORMAT


class Started(Struct, tag="started"):
    job: str
    launch: str
    folder: str


class Ended(Struct, tag="ended"):
    job: str
    status: str


class Profiled(Struct, tag="profiled"):
    key: str
    known: Known


class Learned(Struct, tag="learned"):
    example: Example


type Event = Began | Started | Ended | Profiled | Learned


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder, self.passes, self.launches = folder, 0, 0
        self.started: dict[str, Started] = {}
        self.ended: dict[str, str] = {}
        self.known: dict[str, Known] = {}
        self.examples: deque[Example] = deque(maxlen=MAX_EXAMPLES)
        self._file, self._lock = folder / JOURNAL, Lock()
        text = self._file.read_bytes() if self._file.exists() else b""
        try:
            for event in msgspec.json.Decoder(Event).decode_lines(text[: text.rfind(b"\n") + 1]):
                self.apply(event)
        except msgspec.DecodeError as error:
            raise InputError(f"{self._file} is damaged: {error}.") from None

    @classmethod
    @contextmanager
    def writing(cls, folder: Path) -> Iterator[Journal]:
        with held_folder(folder, JOURNAL, "queue"):
            cut_torn_line(folder / JOURNAL)
            yield cls(folder)

    def apply(self, event: Event) -> None:
        match event:
            case Began(format=version):
                if version != FORMAT:
                    raise InputError(f"{self.folder} has format {version}, and this tunebook reads format {FORMAT}.")
                self.passes, self.started, self.ended = self.passes + 1, {}, {}
            case Started(job=job):
                self.launches, self.started[job] = self.launches + 1, event
                self.ended.pop(job, None)
            case Ended(job=job, status=status):
                self.ended[job] = status
            case Profiled(key=key, known=known):
                self.known[key] = known
            case Learned(example=example):
                self.examples.append(example)

    def add(self, *events: Event) -> None:
        """They are on the disk when this returns."""
        with self._lock, self._file.open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(events))
            file.flush()
            os.fsync(file)
            for event in events:
                self.apply(event)

    def status(self, job: str) -> str:
        return self.ended.get(job, "interrupted") if job in self.started else "waiting"
