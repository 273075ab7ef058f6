"""Names a notebook's figures and tables, so that `tunebook reproduce` can also write each to a file of its own."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from IPython.display import publish_display_data

from toolkit.views.style import bundle, table

CSV, _KEY = "text/csv", "tunebook_exhibit"


def exhibit(name: str, shown: go.Figure | pd.DataFrame, *, rows: int | None = None) -> None:
    """The page shows a table's first `rows`, and its file holds all."""
    if isinstance(shown, pd.DataFrame):
        data = bundle(table(shown.iloc[:rows])) | {CSV: shown.to_csv(index=False, float_format="%.6g")}
    else:
        data = bundle(shown)
    publish_display_data(data, {_KEY: name})


def exhibits(executed: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's name and data, from a notebook that has run."""
    outputs = (output for cell in executed.cells for output in cell.get("outputs", ()))
    return ((output.metadata[_KEY], output.data) for output in outputs if _KEY in output.get("metadata", ()))
