"""Picks the engine that a command starts."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

from toolkit.engines.live import LiveEngine
from toolkit.engines.mapreduce import MapReduce
from toolkit.engines.spark import Spark
from toolkit.errors import InputError
from toolkit.nodes.process import command_words


def family(program: str) -> Literal["spark", "mapreduce"] | None:
    if re.fullmatch(r"spark\d*-submit", name := Path(program).name):
        return "spark"
    return "mapreduce" if name in ("hadoop", "yarn") else None


def engine_for(
    command: str | Sequence[str | PathLike[str]],
    *,
    safe_to_rerun: bool = False,
    tune_output_compression: bool = False,
    tune_single_reducer: bool = False,
) -> LiveEngine:
    """A string is split into words as a shell would split it, but no shell runs it."""
    words = command_words(command)
    kind = family(words[0]) if words else None
    if kind == "spark":
        return Spark(words, safe_to_rerun=safe_to_rerun)
    if kind == "mapreduce":
        return MapReduce(
            words,
            safe_to_rerun=safe_to_rerun,
            tune_output_compression=tune_output_compression,
            tune_single_reducer=tune_single_reducer,
        )
    raise InputError(
        "The command must start with `spark-submit` or `hadoop jar`, so that settings can be put into it."
        " Set environment variables before `tunebook`."
    )
