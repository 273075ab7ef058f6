"""What one run says about where to search next."""

from typing import NamedTuple

from toolkit.engines.run import Run
from toolkit.knob import Value
from toolkit.space import Config


class Advice(NamedTuple):
    """Setting `knob` to `value` may save `share` of the run's value. A negative share is a likely loss."""

    knob: str
    value: Value
    share: float


def advise(run: Run, config: Config, *, for_cost: bool = False) -> list[Advice]:
    return [
        Advice(knob, value, (finding.share + finding.cost_share * for_cost) / len(finding.settings))
        for finding in run.findings
        for knob, value in finding.settings.items()
    ]
