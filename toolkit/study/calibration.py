"""Fits the power model to runs that a meter measured."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from toolkit.energy.meter import Energy
from toolkit.energy.model import PowerModel
from toolkit.errors import InputError
from toolkit.nodes.usage import Usage
from toolkit.study.store import Study


class _Measured(Energy, kw_only=True):
    """A line from `tunebook measure --json`."""

    usage: Usage


def _runs(source: Study | str | Path) -> Iterator[tuple[Usage, Energy]]:
    if isinstance(source, Study) or Path(source).is_dir():
        runs = (record.run for record in (source if isinstance(source, Study) else Study(source)).records)
        yield from ((run.usage, run.energy) for run in runs if run and run.usage and run.energy)
        return
    try:
        yield from (
            (line.usage, line) for line in msgspec.json.Decoder(_Measured).decode_lines(Path(source).read_bytes())
        )
    except msgspec.DecodeError as error:
        raise InputError(f"{source} is neither a study nor the output of `tunebook measure --json`: {error}.") from None


def calibrate(sources: Iterable[Study | str | Path]) -> PowerModel:
    """A meter sees the whole machine, so its watts are set against the whole machine's CPU use."""
    runs = [run for source in sources for run in _runs(source) if run[1].source == "measured" and run[1].joules]
    if not runs:
        raise InputError("None of these runs has measured energy. `tunebook doctor` says how to get a meter.")
    if any(energy.workers for _, energy in runs):
        raise InputError("These watts are a sum over workers. Calibrate with runs on one machine.")
    if len(meters := {energy.by for _, energy in runs}) > 1:
        raise InputError(f"These runs were measured by different meters: {' and '.join(sorted(meters))}.")
    readings = [pair for usage, energy in runs for pair in zip(usage.node.cpu, energy.watts, strict=True)]
    readings += [(0, energy.idle_watts) for _, energy in runs if energy.idle_watts]
    return PowerModel.fit([cpu for cpu, watts in readings if watts], [watts for _, watts in readings if watts])
