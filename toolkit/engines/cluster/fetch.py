"""Brings a job's logs from HDFS or a history server to a local folder."""

import re
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import msgspec

from toolkit.engines.cluster import web
from toolkit.engines.cluster.hadoop import Hadoop, literal
from toolkit.errors import ClusterError, InputError, TunebookError
from toolkit.logs.history_server import PARTS

LATE_SECONDS = 60
_JOBS_PER_FOLDER = 1000


class Patience:
    """Waits for a log that is late, but not again and again where none has ever come."""

    def __init__(self) -> None:
        self._came = self._missed = False

    def __call__(self, arrived: Callable[[], bool]) -> None:
        deadline, pause = time.monotonic() + LATE_SECONDS * (self._came or not self._missed), 1.0
        while not (came := arrived()) and time.monotonic() + pause < deadline:
            time.sleep(pause)
            pause *= 1.5
        self._came, self._missed = self._came or came, self._missed or not came


def _server_url(server: str) -> str:
    """People paste the address of a page, such as the job's own."""
    parts = urlsplit(server if "://" in server else f"http://{server}")
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise InputError("Give a history server as HOST:PORT, or as an http:// or https:// address with no login.")
    return f"{parts.scheme}://{parts.netloc}{re.sub(r'/(history|jobhistory)(/.*)?$|/$', '', parts.path)}"


def _from_job_history_server(job_id: str, server: str, folder: Path) -> Path:
    job = f"{_server_url(server)}/ws/v1/history/mapreduce/jobs/{quote(job_id, safe='')}"
    try:
        answers = {part: msgspec.json.decode(web.download(job + ending)) for part, ending in PARTS.items()}
    except msgspec.DecodeError:
        raise InputError(f"{server} is not a job history server: it answers with something else than JSON.") from None
    (file := folder / f"{job_id}.json").write_bytes(msgspec.json.encode(answers))
    return file


def _from_server(name: str, server: str, folder: Path) -> Path:
    """An id of YARN's may be that of a Spark application, or of a MapReduce job."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"With a server, give the id of an application or a job, not {name!r}.")
    with suppress(InputError):
        if not name.startswith("job_"):
            with (file := folder / f"{name}.zip").open("wb") as sink:
                web.copy(f"{_server_url(server)}/api/v1/applications/{name}/logs", sink)
            if zipfile.is_zipfile(file):
                return file
    try:
        return _from_job_history_server(re.sub("^application_", "job_", name), server, folder)
    except InputError:
        raise InputError(f"{_server_url(server)} has no log of {name}. Is it the history server?") from None


def is_remote(source: str) -> bool:
    return bool(re.match(r"(?!file:)\w+://", source))


def fetch_log(source: str, folder: str | Path, *, server: str | None = None) -> Path:
    """Copies the logs at an address such as hdfs://..., or those of an id on a history server, for `read_log`."""
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    if server:
        return _from_server(source, server, folder)
    if source.startswith("http"):
        if not (page := re.search(r"/(?:history|jobhistory/\w+)/([\w.-]+)", source)):
            raise InputError("Give the address of an application's page on a history server, or its id and --server.")
        return _from_server(page[1], source, folder)
    hadoop, (parent, _, name) = Hadoop(), source.rstrip("/").rpartition("/")
    hadoop.fs("-get", "-f", literal(source), str(folder))
    if job := re.match(r"(job_\d+_\d+)-.*\.jhist$", name):
        with suppress(ClusterError):
            hadoop.fs("-get", "-f", literal(f"{parent}/{job[1]}_conf.xml"), str(folder))
    return next((path for path in folder.iterdir() if path.name == name), folder)


def fetch_history(hadoop: Hadoop, job_id: str, folder: Path) -> bool:
    """A finished MapReduce job's, from HDFS. Often only the history server may read there, so it is asked next."""
    root = hadoop.setting("yarn.app.mapreduce.am.staging-dir", "/tmp/hadoop-yarn/staging")
    done = hadoop.setting("mapreduce.jobhistory.done-dir", f"{root}/history/done")
    waiting = hadoop.setting("mapreduce.jobhistory.intermediate-done-dir", f"{root}/history/done_intermediate")
    serial = int(job_id.rpartition("_")[2]) // _JOBS_PER_FOLDER
    years = ",".join(map(str, sorted({time.gmtime(time.time() - back).tm_year for back in (2e5, -2e5)})))
    places = (f"{done}/{{{years}}}/*/*/{serial:06}", f"{waiting}/*")
    with suppress(ClusterError):  # One of the places is always empty.
        hadoop.fs("-get", "-f", *(f"{place}/{job_id}[-_]*{{.jhist,conf.xml}}" for place in places), str(folder))
    if any(folder.glob(f"{job_id}-*.jhist")) and (folder / f"{job_id}_conf.xml").exists():
        return True
    for partial in folder.glob(f"{job_id}[-_]*"):
        partial.unlink()
    secure = hadoop.setting("mapreduce.jobhistory.http.policy") == "HTTPS_ONLY"
    if address := hadoop.setting(f"mapreduce.jobhistory.webapp.{'https.' * secure}address"):
        with suppress(TunebookError):
            return bool(_from_job_history_server(job_id, f"http{'s' * secure}://{address}", folder))
    return False
