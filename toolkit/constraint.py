"""Comparisons between knobs, such as `spark.executor.memory * spark.executor.instances <= 64g`."""

import ast
import re
from collections.abc import Collection, Mapping

from toolkit.errors import InputError, unknown
from toolkit.units import QUANTITY, quantity

_GRAMMAR = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Load, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.And, ast.Or, ast.Not, ast.USub, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_WORDS = {"and": "and", "or": "or", "not": "not", "true": "True", "false": "False"}


def _amount(value: object) -> object:
    found = quantity(value)
    return found[0] if found else value


class Constraint:
    """A rule that holds for every configuration tried. It is waived where one of its knobs has no value."""

    def __init__(self, text: str, knobs: Collection[str]) -> None:
        self.text = text
        self._knobs: list[str] = []
        names = "|".join(re.escape(name) for name in sorted(knobs, key=len, reverse=True))
        tokens = rf"""'[^']*'|"[^"]*"|(?:{names})(?![\w.])|[\d.]+[a-zA-Z]*|[a-zA-Z_][\w.]*"""
        try:
            tree = ast.parse(re.sub(tokens, lambda m: self._to_python(m[0], knobs), text.strip()), mode="eval")
        except SyntaxError as error:
            raise InputError(f"Cannot read the constraint {text!r}: {error.msg}.") from None
        if not all(isinstance(node, _GRAMMAR) for node in ast.walk(tree)) or isinstance(tree.body, ast.BinOp):
            raise InputError(f"The constraint {text!r} must be a comparison, with + - * / %, and, or and not.")
        self._code = compile(tree, "<constraint>", "eval")

    def _to_python(self, token: str, knobs: Collection[str]) -> str:
        if token in knobs:
            self._knobs.append(token)
            return f"k{len(self._knobs) - 1}"
        if re.fullmatch(QUANTITY, token):
            return repr(_amount(token))
        if token[0] in "'\".0123456789":
            return repr(_amount(token.strip("'\""))) if token[0] in "'\"" else token
        if token.lower() in _WORDS:
            return _WORDS[token.lower()]
        raise unknown(f"knob in the constraint {self.text!r}:", token, knobs)

    def holds(self, config: Mapping[str, object]) -> bool:
        values = {f"k{i}": _amount(config.get(name)) for i, name in enumerate(self._knobs)}
        if None in values.values():
            return True
        try:
            # Only the nodes of _GRAMMAR got here: there is no call, attribute or import to evaluate.
            return bool(eval(self._code, {"__builtins__": {}}, values))
        except (TypeError, ZeroDivisionError) as error:
            raise InputError(f"The constraint {self.text!r} cannot be worked out: {error}.") from None
