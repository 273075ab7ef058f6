"""Makes a mistyped notebook parameter an error. Papermill itself only warns."""

import ast
from collections.abc import Mapping
from typing import Any

from IPython.core.getipython import get_ipython

from toolkit.errors import InputError, unknown


def declared(source: str) -> dict[str, Any]:
    """The names and values that a cell of parameters assigns."""
    assignments = [node for node in ast.parse(source).body if isinstance(node, ast.Assign)]
    return {ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in assignments}


def require_known(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if name not in defaults:
            raise unknown("notebook parameter", name, defaults)
        kind = type(defaults[name])
        if type(value) is not kind and (kind, type(value)) not in ((float, int), (str, int)):
            raise InputError(f"The notebook parameter {name} takes a value like {defaults[name]!r}, not {value!r}.")


def check_parameters() -> None:
    """Call this in the cell after the parameters: papermill puts its own cell between the two."""
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    if len(cells) > 3 and cells[-2].startswith("# Parameters\n"):
        require_known(declared(cells[-2]), declared(cells[-3]))
