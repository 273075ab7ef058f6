"""Reads a power meter's log: a CSV with times, or Watts Up's frames."""

import csv
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit.errors import InputError
from toolkit.logs.table import cell_value, read_lines
from toolkit.logs.wattsup import FRAME, frame_watts
from toolkit.units import WATT_PREFIXES

_TIME = re.compile(r"time|date|epoch|^ts?$", re.IGNORECASE)
_WATTS = re.compile(r"watt|power|(?<![a-z])[mk]?w(?![a-z])", re.IGNORECASE)
_NOT_WATTS = re.compile(r"factor|apparent|reactive|hour|energy|(?<![a-z])(?:k?wh|va|min|max)(?![a-z])", re.IGNORECASE)
_PREFIX = re.compile(r"(?<![a-z])([mk])(?:w|illiwatts?|ilowatts?)(?![a-z])", re.IGNORECASE)
_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d\d")
_YEAR_2001_SECONDS = 1e9
_SPREADSHEET_DAYS = range(36_526, 73_051)  # The years 2000 to 2099.


def is_wattsup(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(FRAME.search(file.read(4096).decode("latin-1")))


def _header(lines: list[str], path: Path) -> tuple[int, str, list[int], int, float]:
    """Its line, the separator, the columns of the time and of the watts, and the watts in that column's unit."""
    for top, line in enumerate(lines[:100]):
        separator = max("\t;|,", key=line.count)
        names = [name.strip() for name in next(csv.reader([line], delimiter=separator), [])]
        times = [i for i, name in enumerate(names) if _TIME.search(name)]
        powers = [i for i, name in enumerate(names) if _WATTS.search(name) and not _NOT_WATTS.search(name)]
        if times and (powers := [i for i in powers if i not in times]):
            if len(powers) > 1:
                raise InputError(f"{path} has watts in {' and '.join(repr(names[i]) for i in powers)}. Keep one.")
            apart = [i for word in ("date", "time") for i in times if names[i].lower() == word]
            prefix = _PREFIX.search(names[powers[0]])
            unit = WATT_PREFIXES[prefix[1].lower() if prefix else ""]
            return top, separator, apart if len(apart) == 2 else times[:1], powers[0], unit
    raise InputError(f"{path} has no header row with a column of times and one of watts, such as: time,watts")


def _day_first(stamps: list[str]) -> bool:
    dates = [found for stamp in stamps if (found := _DATE.match(stamp))]
    if not dates or any(int(date[3]) > 12 for date in dates):
        return False
    if any(int(date[1]) > 12 or date[2] == "." for date in dates) or all(date[1] == date[3] for date in dates):
        return True
    raise ValueError(f"{stamps[0]!r} could have its day or its month first. Write dates like 2027-01-31")


def _seconds(stamps: list[str]) -> list[float]:
    """A time with no zone is this machine's."""
    if re.fullmatch(r"[\d.,]+", stamps[0]):
        numbers = np.array([float(stamp.replace(",", ".")) for stamp in stamps])
        if int(numbers[0]) in _SPREADSHEET_DAYS and np.ptp(numbers) < len(numbers) / 100:
            raise ValueError(f"{stamps[0]!r} looks like a spreadsheet's day number. Format the column as dates")
        # Since 1970 in milliseconds or finer.
        return list(numbers / 1000 ** max(0, np.log10(max(numbers[0], 1) / _YEAR_2001_SECONDS) // 3))
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d", stamps[0]):
        return [datetime.fromisoformat(stamp).timestamp() for stamp in stamps]
    if not re.search(r"\d{4}|\d[-/.]\d\d?[-/.]\d", stamps[0]):
        raise ValueError(f"{stamps[0]!r} has no date")
    dates = pd.to_datetime(stamps, dayfirst=_day_first(stamps), format="mixed")
    return [date.timestamp() for date in dates.to_pydatetime()]


def _read_csv(path: Path) -> pd.Series[float]:
    lines = read_lines(path)
    top, separator, times, power, unit = _header(lines, path)
    rows, width = list(csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)), max(power, *times) + 1
    stamps, watts = [], []
    try:
        for number, cells in enumerate(rows[1:], top + 2):
            if (
                len(cells) >= width
                and cells != rows[0]
                and (value := cell_value(cells[power].strip(" Ww"))) is not None
            ):
                if isinstance(value, str | bool) or value < 0:
                    raise ValueError(f"line {number} has {value!r} for watts")
                stamps.append(" ".join(cells[column].strip() for column in times))
                watts.append(value * unit)
        if not watts:
            raise ValueError("it has a header, but no readings")
        return pd.Series(watts, _seconds(stamps), float).sort_index(kind="stable")
    except ValueError as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from None


def read_power(path: str | Path, *, frame_seconds: float = 1) -> pd.Series[float]:
    """Measured watts, by seconds since 1970. Watts Up's frames have none: they are `frame_seconds` apart, from 0."""
    if is_wattsup(path := Path(path)):
        frames = FRAME.finditer(path.read_bytes().replace(b"\0", b"").decode("latin-1"))
        watts = pd.Series([frame_watts(frame[0]) for frame in frames], dtype=float)
        watts = watts.set_axis(np.arange(len(watts)) * float(frame_seconds)).dropna()
    else:
        watts = _read_csv(path)
    return watts.rename("watts").rename_axis("seconds")
