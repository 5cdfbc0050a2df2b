"""The settings in a config that is Python source, read from its syntax tree and never run."""

import ast
import warnings
from typing import Any

from runsift.problems import InputError

# Python's parser needs some hundred times a file's size in memory.
_MOST_CHARACTERS = 2**19


def load_assignments(text: str) -> dict[str, Any]:
    """The names assigned at the top level. What is no literal or `dict(...)` stays as its source text."""
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"It is longer than the limit of {_MOST_CHARACTERS >> 10} kB for a Python config.")
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
        return {
            target.id: _value(statement.value)
            for statement in statements
            if isinstance(statement, ast.Assign)
            for target in statement.targets
            if isinstance(target, ast.Name)
        }
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError("It is not valid Python, or is nested too deeply.") from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(item) for key, item in zip(keys, values, strict=True) if key}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            return {keyword.arg: _value(keyword.value) for keyword in keywords if keyword.arg}
    return ast.unparse(node)
