"""A paper's claim beside what we found, and the rules that give the verdict."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import pandas as pd

GUNTHER, A_PLUS = "Gunther", "A+ Tuning"
TOLERANCE = 1.5

type Source = Literal["measured", "modelled", ""]


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    source: Source  # Of ours. An untested claim has none.
    verdict: Literal["holds", "differs", "untested"]
    why: str


def untested(claim: str, published: str, why: str) -> Claim:
    return Claim(claim, published, "", "", "untested", why)


def tested(claim: str, published: str, ours: str, *, holds: bool, why: str, source: Source = "measured") -> Claim:
    return Claim(claim, published, ours, source, "holds" if holds else "differs", why)


def sized(claim: str, published: float, ours: float, *, how: str, source: Source = "measured") -> Claim:
    """A claim of an effect's size, as a share: 1.9 times as long is 0.9."""
    low, high = published / TOLERANCE, published * TOLERANCE
    holds = low <= ours <= high
    rule = f"Ours is {'within' if holds else 'outside'} {low:.0%} to {high:.0%}, a factor of {TOLERANCE} either way."
    return tested(claim, f"{published:.0%}", f"{ours:.0%}", holds=holds, why=f"{how} {rule}", source=source)


def show_ratio(ratio: pd.Series[float], digits: int = 2) -> str:
    return f"{ratio.middle:.{digits}f} ({ratio.low:.{digits}f} to {ratio.high:.{digits}f})"


def ahead(claim: str, published: str, ratio: pd.Series[float], *, how: str, source: Source = "measured") -> Claim:
    """A claim of an order. `ratio` is the geometric mean of the rival's cost over that of the paper's method."""
    place = "lies above" if ratio.low > 1 else "lies below" if ratio.high < 1 else "does not rule out"
    why = f"{how} Its 90% interval {place} 1."
    return tested(claim, published, show_ratio(ratio), holds=ratio.low > 1, why=why, source=source)


def claim_table(paper: str, claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame([{"paper": paper, **claim._asdict()} for claim in claims])
