"""Reads what `perf stat` prints: text, CSV or JSON, whole or by intervals, in any locale."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import InputError
from toolkit.logs.table import read_lines

_NUMBER = r"\d+(?:[.,]\d+)?"
_CSV = re.compile(
    rf"\s*(?:(?P<at>\d+\.\d+)[,;\t| ])?(?P<value><not \w+>|{_NUMBER})(?P<s>[,;\t| ])(?P<unit>[A-Za-z]*)(?P=s)"
    rf"(?P<event>[A-Za-z]\S*?)(?P=s)(?:{_NUMBER}%(?P=s))?(?P<ns>\d+)(?P=s)(?P<share>{_NUMBER})"
)
_GROUPED = re.compile(r'^"?\d{1,3}(\W)\d{3}(?:\1\d{3})*"?(?=([,;\t|])\2)')  # A count, which has no unit.
_TEXT = re.compile(
    r"\s*(?:(?P<at>\d+\.\d{9}) +)?(?P<value><not \w+>|\d[\d.,'\u2019\xa0\u202f]*) +(?:(?P<unit>[A-Za-z]+) +)?"
    rf"(?P<event>[A-Za-z][\w./:=,-]*)\s*(?:[#(].*?)??(?:\( ?(?P<share>{_NUMBER})%\))?\s*$"
)
_JSON_FIELD = re.compile(rf'"([\w-]+)" ?: ?(?:"([^"]*)"|({_NUMBER}))')  # With decimal commas it is not valid JSON.
_JSON_NAMES = {"interval": "at", "counter-value": "value", "event-runtime": "ns", "pcnt-running": "share"}
_HEADER = re.compile(r"\s*Performance counter stats for '?(.*?)'?(?: \(\d+ runs\))?:\s*$")
_ELAPSED = re.compile(rf"\s*({_NUMBER}) (?:\+- \S+ )?seconds time elapsed")
_UTILIZED = re.compile(r"(\d+[.,]\d{3,})\W+(?:metric-unit\W+)?CPUs.utilized")
_EVENT = re.compile(r"(?:cpu(?:_\w+)?/|armv\w+/)?(.+?)(?::[ukhHGIpP]+/?|/[ukhHGIpP]*)?$")
_ALIASES = {"cpu-cycles": "cycles", "cpu_cycles": "cycles"}
_CLOCKS = ("task-clock", "cpu-clock")
_KNOWN = ("cycles", "instructions", "power/", *_CLOCKS)


@dataclass(frozen=True)
class PerfRun:
    """`counts` is by plain event name, and also by the name printed. An event that was not counted is absent.

    The clocks are in milliseconds. A run made with -r holds the means.
    """

    counts: dict[str, float]
    seconds: float | None = None
    command: str | None = None
    intervals: list[PerfRun] = field(default_factory=list)

    def _first(self, *events: str) -> float | None:
        return next((self.counts[event] for event in events if event in self.counts), None)

    @property
    def ipc(self) -> float | None:
        return _ratio(self.counts.get("instructions"), self.counts.get("cycles"))

    @property
    def llc_mpki(self) -> float | None:
        """Last-level cache misses for each thousand instructions."""
        return _ratio(self._first("cache-misses", "LLC-load-misses"), self.counts.get("instructions", 0) / 1000)

    @property
    def joules(self) -> float | None:
        """Measured by RAPL: the packages and their DRAM, else the whole platform."""
        package = self.counts.get("power/energy-pkg")
        return self._first("power/energy-psys") if package is None else package + self.counts.get("power/energy-ram", 0)

    @property
    def watts(self) -> float | None:
        return _ratio(self.joules, self.seconds)


def _ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


class _Row(NamedTuple):
    at: float | None
    event: str
    value: float | None
    share: float  # Of the time, in percent, for which it was counted.
    counted_seconds: float | None  # Summed over sockets or CPUs.
    utilized: float | None


@dataclass
class _Block:
    command: str | None = None
    seconds: float | None = None
    rows: list[_Row] = field(default_factory=list)


def _decimal(text: str | None) -> float | None:
    return float(text.replace(",", ".")) if text and text[0].isdecimal() else None


def _ungrouped(text: str) -> str:
    """perf prints no count with three decimals, so three digits after a mark are a group."""
    return re.sub(r"\D(?=\d{3}(?!\d)|\d\d\D\d)", "", text)


def _as_printed(line: str) -> str:
    """Undoes what a spreadsheet adds to a row: quotes, spaces and thousands separators."""
    return re.sub(r'"|(?<=[,;]) +', "", _GROUPED.sub(lambda count: _ungrouped(count[0]), line))


def _row(line: str) -> _Row | None:
    if line.lstrip().startswith("{"):
        found = {_JSON_NAMES.get(name, name): text or number for name, text, number in _JSON_FIELD.findall(line)}
        if not found.keys() >= {"event", "value"} or found.keys() & {"cpu", "core", "die", "socket", "thread"}:
            return None
    elif match := _CSV.match(_as_printed(line)):
        found = match.groupdict()
    elif match := _TEXT.match(line):
        found = match.groupdict() | {"value": _ungrouped(match["value"])}
    else:
        return None
    value, share, nanoseconds = _decimal(found["value"]), _decimal(found.get("share")), _decimal(found.get("ns"))
    if value and _plain(found["event"]) in _CLOCKS and found.get("unit") != "msec" and "(msec)" not in line:
        value /= 1e6
    utilized = _UTILIZED.search(line)
    counted = nanoseconds and nanoseconds / 1e9
    return _Row(
        _decimal(found.get("at")), found["event"], value, share or 100, counted, utilized and _decimal(utilized[1])
    )


def _plain(event: str) -> str:
    name = _EVENT.sub(r"\1", event, count=1)
    return _ALIASES.get(name, name)


def _counts(rows: list[_Row], system_wide: bool) -> dict[str, float]:
    """A hybrid processor scales each kind of core's count to a process's whole run, so those are averaged."""
    printed = {row.event: (row.value, row.share) for row in rows if row.value is not None}
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for event in printed:
        alike[_plain(event)].append(event)
    counts = {event: value for event, (value, _) in printed.items()}
    for name, events in alike.items():
        shares = sum(printed[event][1] for event in events)
        scaled = not system_wide and shares <= 101 and all(event.startswith("cpu_") for event in events)
        counts[name] = sum(
            value * (share / shares if scaled else 1) for value, share in map(printed.__getitem__, events)
        )
    return counts


def _reading(rows: list[_Row], seconds: float | None, command: str | None) -> PerfRun:
    counts = _counts(rows, bool(re.search(r"^system wide$|perf stat.* -a ", command or "")))
    clocks = [row.value / 1000 / row.utilized for row in rows if row.value and row.utilized and row.utilized >= 0.1]
    sleep = re.search(r"perf stat.* sleep (\d+(?:\.\d+)?)(?![\w.])", command or "")
    seconds = seconds or counts.get("duration_time", 0) / 1e9 or next(iter(clocks), None) or (sleep and float(sleep[1]))
    # An energy event's own time is too long by the number of sockets, so it can only show that `seconds` is too long.
    metered = [row.counted_seconds for row in rows if row.event.startswith("power/") and row.counted_seconds]
    return PerfRun(counts, min([seconds, *metered]) if seconds else None, command)


def _run(block: _Block) -> PerfRun:
    ticks: defaultdict[float, list[_Row]] = defaultdict(list)
    for row in block.rows:
        if row.at is not None:
            ticks[row.at].append(row)
    if not ticks:
        return _reading(block.rows, block.seconds, block.command)
    ends = list(ticks)
    if len(ticks[ends[-1]]) < len(ticks[ends[0]]):  # The file was cut: its events would not cover the same time.
        ends.pop()
    parts = [_reading(ticks[end], end - start, block.command) for start, end in zip([0, *ends], ends, strict=False)]
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part.counts)
    return PerfRun(dict(total), sum(part.seconds or 0 for part in parts), block.command, parts)


def _starts_again(block: _Block, row: _Row) -> bool:
    if not block.rows:
        return False
    if row.at is not None:
        return row.at < (block.rows[-1].at or 0)
    return row.event == block.rows[0].event and row.counted_seconds is not None


def parse_perf(lines: Iterable[str]) -> list[PerfRun]:
    blocks = [_Block()]
    for line in lines:
        if header := _HEADER.match(line):
            blocks.append(_Block(header[1]))
        elif "perf stat " in line:
            blocks.append(_Block(line[line.index("perf stat ") :].strip()))
        elif line.startswith("# started on"):
            blocks.append(_Block(None if blocks[-1].rows else blocks[-1].command))
        elif elapsed := _ELAPSED.match(line):
            blocks[-1].seconds = _decimal(elapsed[1])
            blocks.append(_Block())
        elif row := _row(line):
            if _starts_again(blocks[-1], row):
                blocks.append(_Block(blocks[-1].command))
            blocks[-1].rows.append(row)
    # A job's own output can look like a count, as "100 rows" does.
    real = [b for b in blocks if any(r.counted_seconds or r.at or _plain(r.event).startswith(_KNOWN) for r in b.rows)]
    return [_run(block) for block in blocks if block.rows and (block.seconds or block in real)]


def read_perf(path: str | Path) -> list[PerfRun]:
    """A file can hold several runs."""
    if runs := parse_perf(read_lines(Path(path))):
        return runs
    raise InputError(f"{path} holds no counts from `perf stat`. Counts by CPU, core, socket or thread are not read.")
