"""The detectors' parameters and muting, as the settings give them for a name."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from runsift.diagnosis.detector import Detector
from runsift.roles import matches
from runsift.settings.diagnosis import RuleSetting

Kind = TypeVar("Kind", bound=Detector)


class Rules:
    def __init__(self, settings: Sequence[RuleSetting]) -> None:
        self._settings = settings
        self._made: dict[tuple[type, tuple[int, ...]], Any] = {}

    def configured(self, detector: type[Kind], name: str) -> Kind:
        """With the parameters of every setting that matches `name`; later ones win."""
        chosen = tuple(
            index
            for index, setting in enumerate(self._settings)
            if setting.rule == detector.rule and matches(name, setting.match)
        )
        if (detector, chosen) not in self._made:
            parameters = {key: value for i in chosen for key, value in self._settings[i].parameters.items()}
            self._made[detector, chosen] = detector(**validated(detector, parameters))
        made: Kind = self._made[detector, chosen]
        return made

    def is_muted(self, rule: str, name: str) -> bool:
        for setting in reversed(self._settings):
            if setting.mute is not None and setting.rule in (None, rule) and matches(name, setting.match):
                return setting.mute
        return False


def validated(detector: type[Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    known = (
        [field.name for field in dataclasses.fields(detector)] if dataclasses.is_dataclass(detector) else []
    )
    typed = {}
    for name, value in parameters.items():
        if name not in known:
            raise ValueError(f"`{detector.rule}` has no parameter `{name}`. {hint(name, known)}")
        try:
            typed[name] = TypeAdapter(get_type_hints(detector, include_extras=True)[name]).validate_python(
                value
            )
        except ValidationError as error:
            raise ValueError(f"`{name}` of `{detector.rule}`: {error.errors()[0]['msg']}.") from None
    return typed


def hint(wrong: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(wrong.lower(), list(known), n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Known here: {', '.join(known) or 'none'}."
