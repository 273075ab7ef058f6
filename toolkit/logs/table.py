"""Reads a CSV, such as one of knobs and values, as programs and spreadsheets save it."""

import csv
import re
from collections.abc import Callable
from itertools import chain, zip_longest
from pathlib import Path

from toolkit.errors import InputError
from toolkit.knob import Value, from_text

_NO_SEPARATOR = "\x1f"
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


def _find_header(lines: list[str], key: str) -> tuple[int, str] | None:
    """The first line with a cell `key` beside others, and their separator. Else the first with `key` alone."""
    cell = f' *"? *{key} *"? *'
    beside = re.compile(rf"([,;\t|]){cell}(?:\1|$)|^{cell}([,;\t|])", re.IGNORECASE)
    found = ((i, match[1] or match[2]) for i, line in enumerate(lines) if (match := beside.search(line)))
    alone = ((i, _NO_SEPARATOR) for i, line in enumerate(lines) if re.fullmatch(cell, line, re.IGNORECASE))
    return next(chain(found, alone), None)


def read_rows[T](path: Path, key: str, parse: Callable[[dict[str, str]], T], *, short_rows: bool = False) -> list[T]:
    """Parses the cells of each row below the header, which has a column named `key`. `parse` may raise ValueError."""
    lines = read_lines(path)
    if not (found := _find_header(lines, key)):
        raise InputError(f"{path} has no header row with a column named {key!r}.")
    top, separator = found
    reader = csv.reader((f"{line}\n" for line in lines[top:]), delimiter=separator, skipinitialspace=True)
    header = [name.strip() if name.strip().lower() != key else key for name in next(reader)]
    while not header[-1]:
        header.pop()
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]!r}.")
    rows = []
    try:
        for cells in ([cell.strip() for cell in raw] for raw in reader):
            if not any(cells) or [cell.lower() for cell in cells] == [name.lower() for name in header]:
                continue
            if any(cells[len(header) :]) or (len(cells) < len(header) - (header[-1] == key) and not short_rows):
                raise ValueError(f"it has {len(cells)} fields, and the header has {len(header)}")
            rows.append(parse({name: text for name, text in zip_longest(header, cells, fillvalue="") if name}))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {top + reader.line_num}: {str(error).rstrip('.')}.") from None
    return rows


def _run(cells: dict[str, str]) -> tuple[dict[str, Value], float | None]:
    config = {name: cell_value(text) for name, text in cells.items()}
    value = config.pop("value")
    if not config:
        raise ValueError("it has a value, but the header has no knob names")
    if value is not None and (isinstance(value, str | bool) or value <= 0):
        raise ValueError(f"the value {value!r} is not a positive number. Leave it blank for a failed run")
    return config, value and float(value)


def read_table(path: Path) -> list[tuple[dict[str, Value], float | None]]:
    """Each row's configuration and its value, which is None for a failed run."""
    if not (rows := read_rows(path, "value", _run)):
        raise InputError(f"{path} has a header, but no runs.")
    return rows
