"""From what a user names to an engine, a space and a study that is open for writing."""

import errno
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from toolkit.energy.meter import Meter
from toolkit.engines.base import Engine
from toolkit.engines.from_command import engine_for
from toolkit.engines.live import LiveEngine
from toolkit.engines.presets import gunther_space
from toolkit.errors import ClusterError, InputError, TunebookError
from toolkit.nodes import local
from toolkit.search.tuner import check_seed
from toolkit.space import Space
from toolkit.study.objective import DELAY_POWERS, Objective
from toolkit.study.records import Header
from toolkit.study.store import Study
from toolkit.units import duration

type Job = Engine | str | Sequence[str | PathLike[str]]
type SpaceLike = Space | Mapping[str, Any] | str | Path | None


def as_engine(job: Job, meter: Meter | None = None, **permissions: bool) -> Engine:
    engine = job if isinstance(job, Engine) else engine_for(job, **permissions)
    if meter:
        if not isinstance(engine, LiveEngine):
            raise InputError("A replay has the energy that was recorded, so it takes no meter.")
        engine = copy(engine)
        engine.meter = meter
    return engine


def as_space(space: SpaceLike) -> Space | None:
    if isinstance(space, str | Path):
        return gunther_space() if space == "gunther" else Space.load(space)
    return Space(space) if isinstance(space, Mapping) else space


def as_objective(
    engine: Engine, name: str, deadline: str | float | None, core_price: float | None, gb_price: float | None
) -> Objective:
    origin = engine.energy_origin() if name in DELAY_POWERS else None
    return Objective(name, None if deadline is None else duration(deadline), core_price, gb_price, origin)


@contextmanager
def open_study(
    folder: Path,
    engine: Engine,
    space: Space | None,
    *,
    objective: Objective,
    method: str,
    seed: int,
    job: dict[str, Any] | None = None,
) -> Iterator[Study]:
    if space:
        engine.check_space(space)
    header = Header(
        id=secrets.token_hex(4),
        name=engine.name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=local.describe(),
        live=engine.live,
        job=job or engine.identity(),
        space=space.describe() if space else None,
        objective=objective,
        method=method,
        seed=check_seed(seed),
    )
    try:
        with Study.writing(folder, header) as study:
            yield study
    except ClusterError as error:
        raise ClusterError(
            f"{str(error).rstrip('.')}.\nFinished trials are kept. Once the cluster is well, run the same"
            " command again: it first kills what this run may have left there."
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise TunebookError(
            f"The disk is full ({error}). Finished trials are kept: free some space, then run the same command again."
        ) from None
