"""Reads from a cluster's web servers."""

import io
import shutil
from http import HTTPStatus
from http.client import HTTPException
from typing import IO
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from toolkit.errors import ClusterError, InputError

_PATIENCE_SECONDS = 30


def copy(url: str, sink: IO[bytes], *, accept: str = "*/*") -> None:
    try:
        with urlopen(Request(url, headers={"Accept": accept}), timeout=_PATIENCE_SECONDS) as answer:
            shutil.copyfileobj(answer, sink)
    except HTTPError as error:
        error.close()
        if error.code == HTTPStatus.NOT_FOUND:
            raise InputError(f"The server knows no {url}.") from None
        login = " For a login, give the log's hdfs:// path instead." * (error.code in (401, 403))
        raise ClusterError(f"{url} answers {error.code} {error.reason}.{login}") from None
    except (OSError, HTTPException) as error:
        raise ClusterError(f"{url} does not answer: {getattr(error, 'reason', error)}.") from None


def download(url: str) -> bytes:
    """Of JSON."""
    copy(url, sink := io.BytesIO(), accept="application/json")
    return sink.getvalue()
