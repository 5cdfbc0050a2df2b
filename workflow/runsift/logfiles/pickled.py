"""The plain data in a pickle, read from its opcodes. Nothing that it names is imported or called."""

import io
import pickletools
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

from runsift import limits
from runsift.problems import InputError

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = ("INT", "LONG", "FLOAT", "STRING", "UNICODE", "BYTE")
_SKIPPED = ("PROTO", "FRAME", "READONLY_BUFFER")
_DAMAGE = (ValueError, IndexError, KeyError, TypeError, AttributeError, EOFError, RuntimeError)


@dataclass(eq=False)
class Call:
    """Stands in for the object that unpickling would have made."""

    function: Any
    arguments: Any
    state: Any = None


def load_pickle(content: bytes) -> Any:
    """A pickle, bare or in the zip of `torch.save`, as JSON-like data. Raises `InputError` for a bad one.

    An object becomes its attributes, an enum its value, and a class or function its dotted name.
    """
    try:
        return _plain(_run(_unzipped(content)), 0, [limits.CONFIG_NODES])
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error, OSError):
        raise InputError("It is not a whole pickle.") from None


def _unzipped(content: bytes) -> bytes:
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if name.endswith("data.pkl")]
        with archive.open(names[0]) as member:
            content = member.read(limits.CONFIG_BYTES + 1)
    if len(content) > limits.CONFIG_BYTES:
        raise InputError(f"It unpacks to more than the limit of {limits.CONFIG_BYTES >> 20} MB.")
    return content


def _run(content: bytes) -> Any:
    stacks: list[list[Any]] = [[]]
    memo: dict[Any, Any] = {}
    for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        name = opcode.name
        if count > limits.CONFIG_NODES:
            raise InputError(f"It has more than the limit of {limits.CONFIG_NODES:,} opcodes.")
        if name == "STOP":
            break
        if name == "MARK":
            stacks.append([])
        elif name.endswith("PUT") or name == "MEMOIZE":
            memo[len(memo) if argument is None else argument] = stacks[-1][-1]
        elif name.endswith("GET"):
            stacks[-1].append(memo[argument])
        elif name not in _SKIPPED:
            before = opcode.stack_before
            marked = stacks.pop() if pickletools.markobject in before else []
            taken = before.index(pickletools.markobject) if pickletools.markobject in before else len(before)
            operands = [stacks[-1].pop() for _ in range(taken)][::-1] + marked
            stacks[-1] += [_result(name, argument, operands)] * len(opcode.stack_after)
    return stacks[-1][-1]


def _result(name: str, argument: Any, operands: list[Any]) -> Any:
    """What an opcode leaves on the stack."""
    if name in _CONSTANTS or any(literal in name for literal in _LITERALS):
        return _CONSTANTS.get(name, argument)
    if name.endswith("GLOBAL"):
        return ".".join(operands or argument.split())
    if name in ("REDUCE", "NEWOBJ", "NEWOBJ_EX"):
        return Call(*operands[:2])
    if name.endswith("DICT"):
        return _filled({}, operands)
    if name.endswith(("LIST", "SET")) or "TUPLE" in name:
        return operands
    target, *items = operands or [None]
    if name == "BUILD":
        target.state = items[0]
    elif name.startswith("SETITEM"):
        if isinstance(target, Call) and target.state is None:
            target.state = {}
        _filled(target.state if isinstance(target, Call) else target, items)
    elif name.startswith(("APPEND", "ADDITEMS")) and isinstance(target, list):
        target += items
    return target


def _filled(mapping: dict[Any, Any], items: list[Any]) -> dict[Any, Any]:
    pairs = zip(items[::2], items[1::2], strict=True)
    mapping.update((key, item) for key, item in pairs if isinstance(key, str | int))
    return mapping


def _plain(value: Any, depth: int, budget: list[int]) -> Any:
    """The limits also end a cycle, or a value that is shared over and over."""
    budget[0] -= 1 + (len(value) // 40 if isinstance(value, str) else 0)
    if budget[0] < 0 or depth > limits.NESTING:
        raise InputError(
            f"It is past the limit of {limits.CONFIG_NODES:,} values or {limits.NESTING} levels."
        )
    if isinstance(value, Call):
        single = isinstance(value.arguments, list) and len(value.arguments) == 1
        inside = value.arguments[0] if single else value.arguments or value.function
        return _plain(value.state if isinstance(value.state, dict) else inside, depth + 1, budget)
    if isinstance(value, dict):
        return {str(key): _plain(item, depth + 1, budget) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1, budget) for item in value]
    is_plain = isinstance(value, str | float) or (isinstance(value, int) and value.bit_length() <= 128)
    return value if is_plain else None
