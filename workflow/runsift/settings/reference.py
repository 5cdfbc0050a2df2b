"""The settings page and the commented config file, both written from the models.

`python -m runsift.settings.reference > docs/settings.md` renews the page.
"""

import json
import textwrap
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from runsift.settings import Settings
from runsift.settings.load import is_section, sections_in

_PAGE_HEAD = """\
# Settings

`runsift run` reads `runsift.yaml` in the current folder (`runsift init` writes one), or the files after
`--configfile`. `snakemake` reads `config/config.yaml`. Both take `--config key=value` on top, and for a
nested key `--config 'shards={bins: 40}'`. Relative paths start at the current folder. A key that is
unknown, or a value that is out of range, stops the build before any work. Patterns are shell-style (`*`,
`?`, `[abc]`) unless stated.

This page is generated from the models by `make docs`.
"""
_TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "true or false"}


def page() -> str:
    return _PAGE_HEAD + "".join(_sections(Settings, ""))


def commented_config(logs: list[str]) -> str:
    head = "# runsift's settings, each with its default. To change one, remove the `# ` before it.\n"
    return head + "\n".join(_config_lines(Settings, "", {"logs": logs})) + "\n"


def _sections(model: type[BaseModel], path: str) -> Iterator[str]:
    heading = f"`{path.rstrip('.')}`" if path else "Top level"
    rows = [
        f"| `{name}` | {_type(field.annotation)} | {_cell(field)} | {_escape(field.description or '')} |\n"
        for name, field in model.model_fields.items()
        if not is_section(field.annotation)
    ]
    if rows:
        yield f"\n## {heading}\n\n| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |\n" + "".join(
            rows
        )
    for name, field in model.model_fields.items():
        for section in sections_in(field.annotation):
            origin = get_origin(field.annotation)
            entry = "[]" if origin is list else ".<name>" if origin is dict else ""
            yield from _sections(section, f"{path}{name}{entry}.")


def _config_lines(model: type[BaseModel], indent: str, given: dict[str, Any]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if not indent:
            yield ""
        for line in textwrap.wrap(field.description or "", 100):
            yield f"{indent}## {line}"
        if is_section(field.annotation):
            yield f"{indent}{name}:"
            yield from _config_lines(field.annotation, indent + "  ", {})
        elif name in given:
            yield f"{indent}{name}: {json.dumps(given[name], ensure_ascii=False)}"
        else:
            yield f"{indent}# {name}: {_default(field)}"


def _default(field: FieldInfo) -> str:
    return json.dumps(to_jsonable_python(field.get_default(call_default_factory=True)), ensure_ascii=False)


def _cell(field: FieldInfo) -> str:
    return "required" if field.is_required() else f"`{_escape(_default(field))}`"


def _escape(text: str) -> str:
    return text.replace("|", "\\|")


def _type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(arguments[0])
    if origin is Literal:
        return ", ".join(f"`{value}`" for value in arguments)
    if origin in (Union, UnionType):
        return " or ".join(_type(argument) for argument in arguments if argument is not NoneType)
    if origin in (list, tuple):
        return f"list of {_type(arguments[0])}"
    if origin is dict:
        return f"mapping to {_type(arguments[1])}"
    return "entries as below" if is_section(annotation) else _TYPE_NAMES.get(annotation, "text")


if __name__ == "__main__":
    print(page(), end="")
