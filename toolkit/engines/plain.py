"""Any other program, as it is typed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from toolkit.engines.base import Launch
from toolkit.engines.live import LiveEngine
from toolkit.engines.run import Run
from toolkit.nodes.process import Ended, require_program
from toolkit.space import Space


class PlainCommand:
    def __init__(self, words: Sequence[str]) -> None:
        self.file, *self.arguments = words

    def settings(self) -> dict[str, str]:
        return {}

    def with_settings(self, settings: Mapping[str, str]) -> list[str]:
        return [self.file, *self.arguments]


class Plain(LiveEngine):
    """It has no knobs, and no log but what it prints."""

    def __init__(self, words: Sequence[str]) -> None:
        require_program(words)
        super().__init__(words, PlainCommand(words), safe_to_rerun=True, check=None)

    def _read(self, ended: Ended, settings: Mapping[str, str], scratch: Path, launch: Launch) -> Run:
        return Run(status="succeeded", seconds=ended.seconds, traits=["local"])

    def default_space(self, baseline: Run) -> Space:
        return Space({})
