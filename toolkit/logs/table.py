"""Reads a CSV of knobs and values, as programs and spreadsheets save it."""

import csv
import re
from pathlib import Path

from toolkit.errors import InputError
from toolkit.knob import Value, from_text

_HEADER = re.compile(r"""([,;\t|]) *"? *value *"? *(?:\1|$)|^ *"? *value *"? *([,;\t|])""", re.IGNORECASE)
_BLANK = {"", "nan", "na", "n/a", "#n/a", "null"}


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def cell_value(text: str) -> Value:
    if text.lower() in _BLANK:
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text!r} could have a decimal comma or a thousands separator. Write it without the comma")
    if grouped := re.fullmatch(r"-?\d{1,3}([,. \xa0])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+", text):
        text = text.replace(grouped[1], "")
    return from_text(text.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", text) else text)


def _row(header: list[str], cells: list[str]) -> tuple[dict[str, Value], float | None]:
    if any(cells[len(header) :]) or len(cells) < len(header) - (header[-1] == "value"):
        raise ValueError(f"it has {len(cells)} fields, and the header has {len(header)}")
    config = {name: cell_value(text) for name, text in zip(header, cells, strict=False) if name}
    value = config.pop("value", None)
    if value is not None and (isinstance(value, str | bool) or value <= 0):
        raise ValueError(f"the value {value!r} is not a positive number. Leave it blank for a failed run")
    return config, value and float(value)


def read_table(path: Path) -> list[tuple[dict[str, Value], float | None]]:
    """Each row's configuration and its value, which is None for a failed run."""
    lines = read_lines(path)
    found = next(((i, match) for i, line in enumerate(lines) if (match := _HEADER.search(line))), None)
    if not found:
        raise InputError(f"{path} has no header row with knob names and a column named 'value'.")
    top, separator = found[0], found[1][1] or found[1][2]
    reader = csv.reader((f"{line}\n" for line in lines[top:]), delimiter=separator, skipinitialspace=True)
    header = [name.strip() if name.strip().lower() != "value" else "value" for name in next(reader)]
    while not header[-1]:
        header.pop()
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}.")
    rows = []
    try:
        for cells in ([cell.strip() for cell in raw] for raw in reader):
            repeats_header = [cell.lower() for cell in cells] == [name.lower() for name in header]
            if any(cells) and not repeats_header:
                rows.append(_row(header, cells))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {top + reader.line_num}: {error}.") from None
    if not rows:
        raise InputError(f"{path} has a header, but no runs.")
    return rows
