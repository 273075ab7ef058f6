"""Picks a meter."""

import math
from collections.abc import Sequence
from pathlib import Path

from toolkit.energy.command import CommandMeter
from toolkit.energy.meter import Meter
from toolkit.energy.model import ModelMeter, PowerModel
from toolkit.energy.rapl import RaplMeter
from toolkit.energy.workers import WorkersMeter
from toolkit.errors import InputError, TunebookError


def best_meter(
    *,
    watts_command: str | None = None,
    watts_log: str | Path | None = None,
    power_model: PowerModel | str | Path | None = None,
    idle_watts: float | None = None,
    nodes: str | Sequence[str] | None = None,
    ssh: str = "ssh",
) -> Meter:
    """The one that is named, else RAPL, else the power model with published watts. With `nodes`, on each of them."""
    if sum(given is not None for given in (watts_command, watts_log, power_model)) > 1:
        raise InputError("Give one source of watts: a command, a log or a power model.")
    if idle_watts is not None and not 0 <= idle_watts < math.inf:
        raise InputError(f"The idle watts must be 0 or more, not {idle_watts}.")
    if isinstance(power_model, str | Path):
        power_model = PowerModel.load(power_model)
    if nodes is not None:
        if watts_log is not None:
            raise InputError("A log of watts does not go with nodes. Give a command that each of them runs.")
        return WorkersMeter(nodes, ssh=ssh, command=watts_command, model=power_model, idle_watts=idle_watts)
    if watts_command is not None:
        return CommandMeter(watts_command, idle_watts=idle_watts)
    if watts_log is not None:
        from toolkit.energy.logged import log_meter  # It loads pandas.

        return log_meter(watts_log, idle_watts=idle_watts)
    if power_model is None:
        try:
            return RaplMeter(idle_watts=idle_watts)
        except TunebookError:
            power_model = PowerModel.published()
    if idle_watts is not None:
        raise InputError("Idle watts go with a real meter, and none is in use. A power model has its own.")
    return ModelMeter(power_model)
