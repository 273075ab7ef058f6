"""Finds the logs at a path, and hands each to its reader."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, cast

from toolkit.errors import InputError
from toolkit.logs import codecs, hadoop_history, history_server
from toolkit.logs.configs import parse_properties, parse_xml
from toolkit.logs.hadoop_console import read_console
from toolkit.logs.job_log import JobLog
from toolkit.logs.lines import ChunkReader, whole_lines
from toolkit.logs.secrets import Scrubber
from toolkit.logs.spark_events import read_events
from toolkit.parallel import spread
from toolkit.units import MIB

type Place = Path | zipfile.Path
type Reading = Callable[[], Iterator[JobLog | InputError]]

MANY_LOGS = 60  # Fewer do not pay for the start of other processes.
_ROLLED = re.compile(r"events_(\d+)_.*")
_DATABRICKS = re.compile(r"eventlog(-\d{4}-\d\d-\d\d--.*)?(\.gz)?")
_NOT_LOGS = re.compile(r"\..*|__MACOSX|appstatus_.*|.*\.(crc|summary)|_SUCCESS")
_HEAD_BYTES, _MAX_SETTINGS_BYTES = 4096, 16 * MIB


def _chunks(place: Place, notes: list[str]) -> Iterator[bytes]:
    raw: Any
    with place.open("rb") as raw, io.BufferedReader(raw) as file:
        yield from codecs.unpack(file, place, notes)


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < _HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        head += chunk
    head = head.removeprefix(b"\xef\xbb\xbf")
    return head[:_HEAD_BYTES].lstrip(), chain([head], chunks)


def _settings(place: Place) -> JobLog:
    """A configuration file, as a job of which only the settings are known."""
    data = io.BufferedReader(ChunkReader(_chunks(place, []))).read(_MAX_SETTINGS_BYTES)
    if len(data) == _MAX_SETTINGS_BYTES:
        raise InputError(f"{place}: it is no log, and past the limit of {_MAX_SETTINGS_BYTES // MIB} MB for settings.")
    text = data.decode("utf-8-sig", errors="replace").lstrip()
    if text.startswith("<") and "<configuration" in text:
        return JobLog(engine="mapreduce", path=str(place), settings=parse_xml(text, place), settings_only=True)
    settings = parse_properties(text)
    if 2 * sum(name.startswith("spark.") for name in settings) < max(1, len(settings)):
        raise InputError(f"{place}: unknown format: no Spark event log, job history, Hadoop counters or settings.")
    return JobLog(engine="spark", path=str(place), settings=settings, settings_only=True)


def _history(place: Place, chunks: Iterator[bytes]) -> JobLog:
    job = hadoop_history.read_history(chunks, str(place))
    folder = cast("Place", place.parent)
    if (conf := folder / f"{Path(str(job.id)).name}_conf.xml").is_file():
        try:
            job.settings = _settings(conf).settings
        except InputError as error:
            job.notes.append(f"The job's settings are missing: {error}")
    return job


def _file(place: Place) -> list[JobLog]:
    notes: list[str] = []
    head, chunks = _peek(_chunks(place, notes))
    if not head:
        raise InputError(f"{place}: the file is {'cut before its first event' if notes else 'empty'}.")
    if head.startswith(history_server.MAGIC):
        jobs = [history_server.read_answers(b"".join(chunks), str(place))]
    elif head.startswith(b"{") and b'"Event"' in head:
        jobs = [read_events(whole_lines(chunks, place), str(place))]
    elif head.startswith(hadoop_history.MAGIC):
        jobs = [_history(place, chunks)]
    elif re.search(rb"^Avro-(Json|Binary)\s", head, re.MULTILINE):
        raise InputError(f"{place}: damaged job history: other text stands before its Avro header.")
    elif head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{place}: this is UTF-16 text. Save it as UTF-8.")
    elif b"\0" in head:
        raise InputError(f"{place}: unknown format: binary data that is no event log or job history.")
    else:
        lines = (
            line for block in whole_lines(chunks, place) for line in block.decode(errors="replace").splitlines(True)
        )
        jobs = read_console(lines, str(place)) or [_settings(place)]
    for job in jobs:
        job.notes += notes
    return jobs


def _parts(entries: list[Place], notes: list[str]) -> list[Place]:
    """The files of a rolling log, in order, if `entries` hold one."""
    rolled = sorted(
        ((int(m[1]), e.name.endswith(".compact"), e.name), e) for e in entries if (m := _ROLLED.fullmatch(e.name))
    )
    if not rolled:
        # Databricks' dated parts come first, and the plain `eventlog` last.
        dated = [entry for entry in entries if _DATABRICKS.fullmatch(entry.name) and entry.is_file()]
        return sorted(dated, key=lambda entry: ("-" not in entry.name, entry.name))
    if compacted := [i for i, ((_, compact, _), _) in enumerate(rolled) if compact]:
        rolled = rolled[compacted[-1] :]
        notes.append("The log was compacted, so events were dropped. Totals cover what it holds.")
    numbers = [key[0] for key, _ in rolled]
    if any(b - a > 1 for a, b in pairwise(numbers if compacted else [0, *numbers])):
        notes.append(f"Parts of the log are missing: it has numbers {', '.join(map(str, numbers))}.")
    return [entry for _, entry in rolled]


def _rolling(folder: Place, parts: list[Place], notes: list[str]) -> Iterator[JobLog | InputError]:
    try:
        job = read_events((b for part in parts for b in whole_lines(_chunks(part, notes), part)), str(folder))
        job.notes += notes
        yield job
    except (InputError, OSError) as error:
        yield _problem(folder, error)


def _among_logs(entry: Place) -> Iterator[JobLog | InputError]:
    """There, a configuration file is no job."""
    return (found for found in unscrubbed(entry) if isinstance(found, InputError) or not found.settings_only)


def _readings(folder: Place) -> list[Reading]:
    notes: list[str] = []
    try:
        entries: list[Place] = sorted(
            (e for e in folder.iterdir() if not _NOT_LOGS.fullmatch(e.name)), key=lambda e: e.name
        )
    except OSError as error:
        return [partial(iter, [_problem(folder, error)])]
    parts = _parts(entries, notes)
    readings: list[Reading] = [partial(_rolling, folder, parts, notes)] if parts else []
    for entry in entries:
        looped = isinstance(entry, Path) and entry.is_symlink() and entry.resolve() in map(Path.resolve, entry.parents)
        if entry not in parts and not _ROLLED.fullmatch(entry.name) and not looped:
            readings.append(partial(_among_logs, entry))
    return readings


def _folder(folder: Place) -> Iterator[JobLog | InputError]:
    return (found for reading in _readings(folder) for found in reading())


def _problem(place: Place, error: Exception) -> InputError:
    return (
        error if isinstance(error, InputError) else InputError(f"{place}: {getattr(error, 'strerror', None) or error}.")
    )


def _is_zip(place: Path) -> bool:
    with place.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def unscrubbed(place: Place) -> Iterator[JobLog | InputError]:
    try:
        if place.is_dir():
            yield from _folder(place)
        elif isinstance(place, Path) and place.exists() and not place.is_file():
            yield InputError(f"{place}: this is no regular file. Save its content to one.")
        elif isinstance(place, Path) and _is_zip(place):
            with zipfile.ZipFile(place) as archive:
                codecs.check_size(sum(member.file_size for member in archive.infolist()), place.stat().st_size, place)
                yield from _folder(zipfile.Path(archive))
        else:
            yield from _file(place)
    except (InputError, OSError, zipfile.BadZipFile, RuntimeError) as error:  # RuntimeError: an encrypted zip.
        yield _problem(place, error)


def _worked[T](reading: Reading, work: Callable[[JobLog], T]) -> Iterator[T | InputError]:
    return (found if isinstance(found, InputError) else work(found.scrub(Scrubber())) for found in reading())


def scan_with[T](path: str | Path, work: Callable[[JobLog], T]) -> Iterator[T | InputError]:
    """`work` of each job under `path`, free of secrets, and an error for each file that cannot be read."""
    place, nothing = Path(path).expanduser(), True
    readings: list[Reading] = _readings(place) if place.is_dir() else [partial(unscrubbed, place)]
    if len(readings) < MANY_LOGS:
        results = chain.from_iterable(_worked(reading, work) for reading in readings)
    else:
        results = chain.from_iterable(spread(lambda reading: list(_worked(reading, work)), readings))
    for found in results:
        nothing = False
        yield found
    if nothing:
        yield InputError(f"{path}: it holds no logs.")


def scan(path: str | Path) -> Iterator[JobLog | InputError]:
    return scan_with(path, lambda job: job)


def read_log(path: str | Path) -> list[JobLog]:
    """The jobs in a log file, a rolling log, a zip or a folder. Among good files, a bad one is only warned of."""
    found = list(scan(path))
    jobs = [job for job in found if isinstance(job, JobLog)]
    for problem in (problem for problem in found if isinstance(problem, InputError)):
        if not jobs:
            raise problem
        warnings.warn(str(problem), stacklevel=2)
    return jobs


def read_one(path: str | Path) -> JobLog:
    """The one job at `path`. Of several attempts, the last."""
    jobs = read_log(path)
    if len({job.id for job in jobs}) > 1 or len({job.attempt for job in jobs}) < len(jobs):
        raise InputError(f"{path} holds {len(jobs)} jobs. Name the log of one.")
    return max(jobs, key=lambda job: (job.started_ms or 0, job.attempt or ""))
