"""Time against energy, for a study's trials or a recorded table's configurations."""

from pathlib import Path

import pandas as pd

from toolkit.engines.replay import Replay
from toolkit.engines.run import Run, energy_columns
from toolkit.errors import InputError
from toolkit.space import Config
from toolkit.study.loop import show_settings
from toolkit.study.objective import DELAY_POWERS
from toolkit.study.store import HEADER, Study


def runs_with_energy(source: Study | Replay) -> list[tuple[Config, Run]]:
    """Each run that succeeded, with its changes from the baseline. All their energy has one origin."""
    if isinstance(source, Study):
        origin = source.energy_origin
        runs = [(r.changes, r.run) for r in source.records if r.role == "trial" and r.outcome == "succeeded" and r.run]
    else:
        origin = source.energy_origin()
        runs = [({k: v for k, v in c.items() if v != source.start[k]}, source.run(c)) for c in source.offers()]
    return [(c, run) for c, run in runs if run.status == "succeeded" and energy_columns(run, origin or "")["joules"]]


def time_and_energy(source: Study | Replay) -> pd.DataFrame:
    """Fastest first. A row is on the `front` if no other beats it in both. The index is that of `runs_with_energy`."""
    rows = [
        {"changes": show_settings(changes) or "none: the baseline", "seconds": run.seconds}
        | energy_columns(run, run.energy.origin)
        for changes, run in runs_with_energy(source)
        if run.energy
    ]
    if not rows:
        return pd.DataFrame()
    table = pd.DataFrame(rows).astype({"joules": float}).sort_values(["seconds", "joules"])
    return table.assign(front=table.joules < table.joules.cummin().shift(fill_value=float("inf")))


def winners(table: pd.DataFrame) -> pd.DataFrame:
    """The best row of `time_and_energy` for each objective."""
    values = {"time": table.seconds} | {
        name: table.joules * table.seconds**power for name, power in DELAY_POWERS.items()
    }
    best = table.loc[[column.idxmin() for column in values.values()]].drop(columns="front")
    return best.set_axis(pd.Index(values, name="objective"))


def with_energy(name: str) -> Study | Replay:
    """The study in that folder, else that recording. Raises if its runs have no energy."""
    source = Study(name) if Path(name, HEADER).exists() else Replay(name)
    if not runs_with_energy(source):
        raise InputError(f"The runs of {name} have no energy figures.")
    return source


def notable_runs(source: Study | Replay) -> dict[str, Run]:
    runs, table = [run for _, run in runs_with_energy(source)], time_and_energy(source)
    places = {"fastest": table.index[0], "least energy": table.joules.idxmin(), "most energy": table.joules.idxmax()}
    return {name: runs[int(place)] for name, place in places.items()}
