"""The settings that TensorBoard's hparams plugin keeps in a summary's metadata."""

from runsift.formats.wire import Field

# Field numbers of `HParamsPluginData`, `SessionStartInfo` and protobuf's `Value`.
_SESSION_START, _HPARAMS = 3, 1
_NUMBER, _TEXT, _BOOL = 2, 3, 4

Hparams = dict[str, float | str | bool | None]


def parse_hparams(metadata: Field) -> Hparams:
    plugin, content = metadata.get(1, 1), metadata.get(1, 2)
    start = content.get(_SESSION_START) if content and plugin and plugin.text() == "hparams" else None
    entries = ((entry.get(1), entry.get(2)) for entry in (start.all(_HPARAMS) if start else ()))
    return {name.text(): _value(value) for name, value in entries if name and value}


def _value(value: Field) -> float | str | bool | None:
    parts = dict(value.fields())
    if _NUMBER in parts:
        return parts[_NUMBER].real()
    if _BOOL in parts:
        return bool(parts[_BOOL].integer())
    return parts[_TEXT].text() if _TEXT in parts else None
