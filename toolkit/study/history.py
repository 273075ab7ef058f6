"""Earlier studies and tables, as the runs of related jobs."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from toolkit.engines.replay import Replay
from toolkit.knob import Value
from toolkit.logs.configs import modern_name
from toolkit.search.tuner import check_history
from toolkit.study.analysis import progress
from toolkit.study.store import HEADER, Study, eras

type Source = Study | pd.DataFrame | str | Path
type PastRuns = list[dict[str, Value]]

_RESULTS = ("value", "at_least")


def _table(source: Source) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, Study) and not Path(source, HEADER).exists() and not eras(Path(source)):
        return Replay(source).table
    study = source if isinstance(source, Study) else Study(source)
    trials = progress(study)
    value = trials.value.where(trials.outcome == "succeeded")
    return trials[list(study.space.knobs)].assign(value=value, at_least=trials.shown.where(trials.value.isna()))


def read_history(sources: Iterable[Source] | Source) -> list[pd.DataFrame]:
    if isinstance(sources, Study | pd.DataFrame | str | Path):
        sources = [sources]
    return check_history(map(_table, sources))


def shared_part(table: pd.DataFrame, knobs: Iterable[str]) -> PastRuns:
    """The table's runs as plain rows, in the columns that `knobs` names. Empty if there are none."""
    names = {modern_name(name): name for name in knobs}
    columns = {column: names[modern_name(str(column))] for column in table if modern_name(str(column)) in names}
    kept = table[[*columns, *(name for name in _RESULTS if name in table)]].rename(columns=columns).astype(object)
    rows = kept.where(kept.notna(), None).to_dict("records") if columns else []
    return [{str(name): value for name, value in row.items()} for row in rows]
