"""A queue of jobs, as people save it from a spreadsheet."""

import hashlib
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from toolkit.engines.from_command import engine_for, family
from toolkit.engines.hadoop_command import HadoopCommand
from toolkit.engines.live import LiveEngine
from toolkit.engines.plain import Plain
from toolkit.engines.spark_command import SparkCommand
from toolkit.errors import InputError, unknown
from toolkit.files import code_digest
from toolkit.logs.secrets import Scrubber
from toolkit.logs.table import read_rows
from toolkit.units import MIB
from toolkit.workloads.catalog import SIZES, WORKLOADS, bundled

MAX_JOBS, MAX_BYTES = 10_000, 20 * MIB
_COLUMNS = {
    "command": "command",
    "size": "size",
    "name": "name|job|jobname|app|appname|application",
    "colocate": "(colocate|colocation|co|share)(flag)?|flag",
}
_FLAGS = dict.fromkeys(("", "1", "1.0", "1,0", "yes", "y", "true"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false"), False)
_SHELL_MARK = re.compile(r"[<>|&;$`]|(?<!\S)~")

type QueueLike = str | Path | pd.DataFrame | Iterable[Mapping[str, object]]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class QueuedJob(NamedTuple):
    name: str
    named: bool  # By its owner.
    words: list[str]
    size: str  # Of a bundled job. Empty for any other.
    may_share: bool
    id: str  # The same when its row is moved or renamed.

    def engine(self) -> LiveEngine:
        if self.size:
            return bundled(self.words[0], size=self.size)
        return engine_for(self.words, safe_to_rerun=True) if family(self.words[0]) else Plain(self.words)


def _words(command: str) -> list[str]:
    command = re.sub(r"\\\n", " ", command)
    if "\n" in command:
        raise ValueError("its command has several lines, or a quote that is not closed")
    bare = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "x", command)
    if not (words := shlex.split(command)):
        raise ValueError("it has no command")
    if re.search(r"[\u2018\u2019\u201c\u201d]", bare):
        raise ValueError("its command has a curly quote, as spreadsheets type them. Make it a straight one")
    variables = "" if re.fullmatch(r".*sh", words[0]) else re.sub(r"\\.|'[^']*'", "", command)
    if mark := _SHELL_MARK.search(bare) or re.search(r"\$(?=[\w{(])", variables):
        raise ValueError(f"no shell runs a command, so write it as sh -c '...', or put the {mark[0]} in single quotes")
    return words


@cache
def _column(title: str) -> str | None:
    letters = re.sub(r"[\W_]", "", title.lower())
    return next((name for name, pattern in _COLUMNS.items() if re.fullmatch(pattern, letters)), None)


def _job(cells: Mapping[str, str]) -> QueuedJob | None:
    if re.match(r"#(?!\d)", next(iter(cells.values()), "")):  # "#1" is a name.
        return None
    own = {column: text for title, text in cells.items() if (column := _column(title))}
    if len(own) < sum(map(bool, map(_column, cells))):
        raise ValueError(f"two of the columns {', '.join(filter(_column, cells))} mean the same")
    # A flag under a title that we do not know must not be taken for leave to share.
    doubtful = [title for title, text in cells.items() if not _column(title) and _FLAGS.get(text.lower()) is False]
    if doubtful and "colocate" not in own:
        raise ValueError(f"the column {doubtful[0]!r} may hold flags. Name it colocate, or add a column of that name")
    if (flag := own.get("colocate", "").lower()) not in _FLAGS:
        raise ValueError(f"the flag {flag!r} is neither 1, to share, nor 0, to run alone")
    words, size = _words(own.get("command", "")), ""
    if len(words) == 1 and words[0].lower() in WORKLOADS:
        words, size = [words[0].lower()], own.get("size", "").lower() or "small"
        if size not in SIZES:
            raise unknown("size", size, SIZES)
    shown = Scrubber().command(words)
    programs = [word for word in shown if word.endswith((".py", ".jar", ".sh"))]
    name = " ".join(own.get("name", "").split()) or (shown[0] if size else Path([*programs, shown[0]][0]).stem)
    printable = "".join(filter(str.isprintable, name))
    return QueuedJob(printable, bool(own.get("name")), words, size, _FLAGS[flag], _digest(shown, size))


def _rows(queue: QueueLike) -> list[QueuedJob | None]:
    if isinstance(queue, str | Path):
        if Path(queue).stat().st_size > MAX_BYTES:
            raise InputError(f"{queue} is larger than a queue may be, {MAX_BYTES // MIB} MB.")
        return read_rows(Path(queue), "command", _job, short_rows=True)
    jobs = []
    table = queue if isinstance(queue, pd.DataFrame) else pd.DataFrame([dict(row) for row in queue])
    for number, row in enumerate(table.astype(object).fillna("").to_dict("records"), 1):
        try:
            jobs.append(_job({str(title): str(cell).strip() for title, cell in row.items()}))
        except ValueError as error:
            raise InputError(f"Row {number} of the queue: {str(error).rstrip('.')}.") from None
    return jobs


def read_queue(queue: QueueLike) -> list[QueuedJob]:
    jobs = list(filter(None, _rows(queue)))
    if not 0 < len(jobs) <= MAX_JOBS:
        raise InputError(f"A queue has 1 to {MAX_JOBS:,} jobs, and this one has {len(jobs):,}.")
    if twice := [row for row, count in Counter((job.name, *job.words, job.size) for job in jobs).items() if count > 1]:
        raise InputError(f"The job {twice[0][0]} is in the queue twice. To run it twice, give the rows two names.")
    seen: Counter[str] = Counter()
    numbered = []
    for job in jobs:
        seen[job.id] += 1
        numbered.append(job._replace(id=f"{job.id}-{seen[job.id]}"))
    return numbered


def profile_keys() -> Callable[[QueuedJob], str]:
    """Jobs with one key share a profile: one code, and one command or one name and options."""
    is_program, code = cache(shutil.which), cache(code_digest)

    def key(job: QueuedJob) -> str:
        words, file, arguments = job.words, "", job.words[1:]
        if kind := family(words[0]):
            parsed = SparkCommand(words) if kind == "spark" else HadoopCommand(words)
            file, arguments = parsed.file, parsed.arguments
        elif not job.size and not is_program(words[0]):
            shown = Scrubber().command(words)[0]
            raise InputError(f"The job {job.name} cannot start: {shown} is neither a program nor a bundled job.")
        kept = words[: len(words) - len(arguments)] if job.named else words
        return _digest(job.named and job.name, Scrubber().command(kept), job.size, code(file))

    return key
