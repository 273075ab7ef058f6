"""The errors that users see. Each message names the cause and, where there is one, the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class TunebookError(Exception):
    """Work cannot go on."""


class InputError(TunebookError, ValueError):
    """A command, file or argument is not acceptable."""


class ClusterError(TunebookError):
    """The cluster, or the way to it, is at fault."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`."""
    names = sorted(known)
    close = get_close_matches(str(name), names, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"Unknown {kind} {name!r}. {hint}Choose from: {', '.join(names)}.")
