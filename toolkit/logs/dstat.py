"""Reads the CSV of dstat, dool and pcp-dstat into the same columns and units."""

import csv
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit.errors import InputError
from toolkit.logs.table import read_lines
from toolkit.units import KIB

_GROUP = re.compile(r"\b(?:total|cpu\d*|memory) usage\b|\b(?:dsk|net|io)/\w", re.IGNORECASE)
_DAY_SECONDS = 86400


@dataclass
class _Block:
    titles: str
    groups: list[str]
    names: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)


def _blocks(path: Path) -> list[_Block]:
    """Each line is split alone, because a title can hold an unbalanced quote."""
    blocks: list[_Block] = []
    titles, separator = {"program": "", "command": ""}, ","
    for line in (line.lower() for line in read_lines(path) if re.search(r"\w", line)):
        if "csv output" in line or "cmdline:" in line:
            titles["command" if "cmdline:" in line else "program"] = line
        elif _GROUP.search(line) and (not blocks or blocks[-1].names) and not re.search("author:|host:", line):
            separator = max(",;\t|", key=line.count)
            blocks.append(_Block(" ".join(titles.values()), _cells(line, separator)))
        elif blocks and not blocks[-1].names:
            blocks[-1].names = _cells(line, separator)
        elif blocks and re.match(r'[\s",;|]*-?\d', line):
            blocks[-1].rows.append(_cells(line, separator))
    return blocks


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip().replace(",", ".") for cell in cells]


def _table(block: _Block) -> pd.DataFrame:
    """As text, with a column for each group and name."""
    width = max(i for i, name in enumerate(block.names, 1) if name)
    rows = block.rows[: -1 if block.rows and len(block.rows[-1]) < width else None]  # The last may be half written.
    if short := [row for row in rows[1:] if len(row) < width]:  # pcp-dstat's first row has no rates yet.
        raise ValueError(f"the row that starts with {short[0][0]!r} has {len(short[0])} of {width} fields")
    groups = pd.Series(block.groups).replace("", None).reindex(range(width)).ffill().fillna("")
    names = [name.rpartition(":")[2] for name in block.names[:width]]
    return pd.DataFrame(
        [(row + [""] * width)[:width] for row in rows], columns=pd.MultiIndex.from_arrays([groups, names]), dtype=object
    )


def _scales(block: _Block) -> tuple[float, float, float]:
    """The bytes in a unit of memory, of disk and of network."""
    # pcp-dstat writes each metric in its own unit. It never says "total cpu usage", whatever the title claims.
    if "total cpu usage" not in block.groups and ("pcp-dstat" in block.titles or "total usage" in block.groups):
        return KIB, KIB, 1
    if "dool" in block.titles and "cmdline:" in block.titles:
        return (1, 1, 1) if re.search(r"--(?:bytes|dstat)\b", block.titles) else (1, 1 / 8, 1 / 8)
    if "avai" in block.names and "dstat" not in block.titles:
        raise ValueError("dool writes bits or bytes, and the Cmdline row that says which is missing")
    return 1, 1, 1


def _seconds(table: pd.DataFrame) -> pd.Series[float] | float:
    names = list(table.columns.get_level_values(1))
    if "epoch" in names:
        epoch = table.iloc[:, names.index("epoch")].astype(float)
        return epoch - epoch.iloc[0]
    if "time" not in names:
        return np.nan
    # The dates have no year, so only the time of day counts.
    clock = table.iloc[:, names.index("time")].str.extract(r"(\d+):(\d+):(\d+)").astype(float) @ [3600, 60, 1]
    return pd.Series(clock.diff().fillna(0) % _DAY_SECONDS).cumsum()


def _samples(block: _Block) -> pd.DataFrame:
    table, (memory, disk, network) = _table(block), _scales(block)

    def column(whole: str, part: str, *names: str, mean: bool = False) -> pd.Series[float]:
        """The sum of `names` in the group of the whole machine, or else over the groups of its parts."""
        labels = [label for label in table.columns if label[1] in names]
        found = [label for label in labels if re.fullmatch(whole, label[0])]
        found = found or [label for label in labels if re.fullmatch(part, label[0])]
        total = table[found].replace("", None).astype(float).sum(axis=1, min_count=1)
        return total / (len({label[0] for label in found}) if mean and found else 1)

    cpus, disks, links = (
        ("total (cpu )?usage", r"cpu\d+ usage"),
        ("dsk/total", "dsk/.*"),
        ("net/total", "net/(?!lo$).*"),
    )
    columns = {
        "seconds": _seconds(table),
        "cpu": (column(*cpus, "usr", "sys", "hiq", "siq", mean=True) / 100).clip(0, 1),
        "user": (column(*cpus, "usr", mean=True) / 100).clip(0, 1),
        "iowait": (column(*cpus, "wai", mean=True) / 100).clip(0, 1),
        "memory_bytes": column("memory usage", "advanced memory usage", "used") * memory,
        "read_bytes_per_second": column(*disks, "read") * disk,
        "written_bytes_per_second": column(*disks, "writ") * disk,
        "received_bytes_per_second": column(*links, "recv") * network,
        "sent_bytes_per_second": column(*links, "send") * network,
    }
    return pd.DataFrame(columns).iloc[1:].reset_index(drop=True)


def read_dstat(path: str | Path) -> list[pd.DataFrame]:
    """A table for each run in the file. Its first row, the mean since the machine started, is left out.

    `cpu`, `user` and `iowait` are shares of all cores. What the file does not hold is NaN.
    """
    try:
        runs = [_samples(block) for block in _blocks(Path(path)) if len(block.rows) > 1]
    except InputError:
        raise
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}.") from None
    if not runs:
        raise InputError(f"{path} holds no samples from dstat, dool or pcp-dstat. Record them with --output FILE.")
    return runs
