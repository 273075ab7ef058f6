"""Who runs with whom. A policy gives the turns in order: each is the place in the queue of one job, or of two."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

WINDOW = 8

type Places = tuple[int, ...]


def paper_turns(flags: Sequence[bool]) -> Iterator[Places]:
    """The paper's Algorithm 1: the first job takes the next that may share. Those that it skips keep their order."""
    sharing = deque(place for place, flag in enumerate(flags) if flag)
    for place, flag in enumerate(flags):
        if not flag:
            yield (place,)
        elif sharing and sharing[0] == place:
            yield tuple(sharing.popleft() for _ in range(min(2, len(sharing))))


def best_matching(places: Places, savings: dict[Places, float]) -> tuple[float, list[Places]]:
    """The turns that save the most in all, and that saving. On a tie, a job runs alone."""

    @cache
    def best(left: Places) -> tuple[float, list[Places]]:
        choices = []
        for turn in [left[:1], *((left[0], other) for other in left[1:])] if left else ():
            saving, later = best(tuple(place for place in left if place not in turn))
            choices.append((saving + savings.get(turn, 0), [turn, *later]))
        return max(choices, key=lambda choice: choice[0], default=(0, []))

    return best(places)


def window_turns(flags: Sequence[bool], savings_of: Callable[[int, Places], Iterable[float]]) -> Iterator[Places]:
    """`savings_of` says what a job would save by running with each of some earlier ones.

    1. Find the best matching of the first WINDOW waiting jobs that may share.
    2. Run the first job's turn only, and go to 1. So no job waits for more turns than there were jobs ahead of it.
    """
    outside = (place for place, flag in enumerate(flags) if flag)
    inside: Places = ()
    savings: dict[Places, float] = {}
    for place, flag in enumerate(flags):
        if not flag:
            yield (place,)
            continue
        for new in islice(outside, WINDOW - len(inside)):
            savings |= zip(((old, new) for old in inside), savings_of(new, inside) if inside else (), strict=True)
            inside += (new,)
        if inside and inside[0] == place:
            turn = best_matching(inside, savings)[1][0]
            inside = tuple(other for other in inside if other not in turn)
            yield turn
