"""Sizes and durations, as Spark and Hadoop write them."""

import re

from toolkit.errors import InputError

KIB, MIB, GIB, TIB = 1 << 10, 1 << 20, 1 << 30, 1 << 40
SIZES = {"b": 1} | {
    letter + ending: factor
    for letter, factor in zip("kmgt", (KIB, MIB, GIB, TIB), strict=True)
    for ending in ("", "b", "ib")
}
TIMES = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}
WATT_PREFIXES = {"": 1.0, "m": 0.001, "k": 1000.0}
QUANTITY = r"(\d+(?:\.\d+)?) ?([a-zA-Z]+)"


def quantity(value: object) -> tuple[float, str] | None:
    """A value's amount and kind: "number", "size" (bytes) or "time" (seconds). None for other text and booleans."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value, "number"
    if isinstance(value, str) and (match := re.fullmatch(QUANTITY, value)):
        for kind, units in (("size", SIZES), ("time", TIMES)):
            if factor := units.get(match[2].lower()):
                return float(match[1]) * factor, kind
    return None


def size_bytes(text: str, *, bare: int = 1) -> float | None:
    """The bytes in "512m". A number with no unit counts in units of `bare` bytes."""
    if text.isdecimal():
        return int(text) * bare
    found = quantity(text)
    return found[0] if found and found[1] == "size" else None


def max_heap_bytes(java_options: str) -> float | None:
    """The last -Xmx wins."""
    given = re.findall(r"-Xmx(\w+)", java_options)
    return size_bytes(given[-1]) if given else None


def with_unit(amount: float, kind: str) -> str:
    """The inverse of `quantity`, in the largest unit that is exact: the engines take no fractions."""
    units = {u: SIZES[u] for u in "tgmkb"} if kind == "size" else {u: TIMES[u] for u in ("h", "min", "s", "ms")}
    unit = next((u for u, factor in units.items() if amount and amount % factor == 0), list(units)[-1])
    return f"{round(amount / units[unit])}{unit}"


def duration(value: str | float) -> float:
    """The seconds in 90, "90s", "10m", "10min" or "1h30m"."""
    text = str(value).lower().replace(" ", "")
    part = r"(\d+(?:\.\d+)?)(ms|min|[smhd]|$)"
    factors = TIMES | {"m": 60, "": 1}
    seconds = sum(float(amount) * factors[unit] for amount, unit in re.findall(part, text))
    if not re.fullmatch(f"(?:{part})+", text) or seconds <= 0:
        raise InputError(f"{value!r} is not a positive duration. Write it like 90s, 10min or 1h30m.")
    return seconds


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def show_seconds(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def show_bytes(count: float) -> str:
    units = {"TB": TIB, "GB": GIB, "MB": MIB}
    unit, factor = next(((u, f) for u, f in units.items() if count >= f), ("KB", KIB))
    return f"{count / factor:.1f} {unit}"
