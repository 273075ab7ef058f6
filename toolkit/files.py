"""Files and folders that survive a crash, a full disk and a second process."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from toolkit.errors import InputError, TunebookError

LOCK = ".lock"


def text_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="replace") as file:
        yield from file


def write_whole(path: Path, text: str) -> None:
    """The old file stays if the new one cannot be written to its end."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, record: object) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(record)).decode() + "\n")


def code_digest(file: str) -> str | None:
    """Of a job's script or jar. None if that is not a file on this machine."""
    if not Path(file).is_file():
        return None
    with Path(file).open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def cut_torn_line(path: Path) -> None:
    """Cuts off a last line that a crash or a full disk left unfinished: the next would be glued to it."""
    with suppress(FileNotFoundError), path.open("r+b") as journal:
        journal.truncate(journal.read().rfind(b"\n") + 1)


@contextmanager
def held_folder(folder: Path, own_file: str, kind: str) -> Iterator[None]:
    """Makes the folder, or knows it by `own_file`, and keeps other processes out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()}
    if names and not names & {own_file, LOCK}:
        raise InputError(f"{folder} holds other files, and is not a {kind}. Choose another folder.")
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TunebookError(f"Another process is running the {kind} {folder}.") from None
        yield
