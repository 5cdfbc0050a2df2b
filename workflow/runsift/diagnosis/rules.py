"""Which detectors there are, and their parameters for a given name."""

import dataclasses
import difflib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from runsift.diagnosis.detector import Detector, RunDetector, SeriesDetector
from runsift.diagnosis.detectors import BUILT_IN
from runsift.digest import digest
from runsift.roles import matches
from runsift.settings.diagnosis import RuleSetting

Kind = TypeVar("Kind", bound=Detector)


def load_detectors(plugins: Sequence[str]) -> tuple[dict[str, type[Detector]], dict[str, str]]:
    """The detectors by rule, and for each plug-in that cannot be loaded, why."""
    detectors, failures = {detector.rule: detector for detector in BUILT_IN}, {}
    for plugin in plugins:
        try:
            found = {detector.rule: detector for detector in _load_plugin(plugin)}
            if taken := sorted(found.keys() & detectors.keys()):
                raise ValueError(f"there is a rule `{taken[0]}` already")
            detectors |= found
        except (Exception, SystemExit) as error:
            failures[plugin] = f"{type(error).__name__}: {error}"
    return detectors, failures


def check(settings: Sequence[RuleSetting], plugins: Sequence[str]) -> None:
    """Raise ValueError for a rule or parameter that does not exist, or a value that does not fit."""
    detectors, failures = load_detectors(())
    if any(setting.rule not in (None, *detectors) for setting in settings):
        detectors, failures = load_detectors(plugins)
    for setting in settings:
        if setting.rule is None:
            continue
        if setting.rule not in detectors:
            broken = "".join(
                f" The plug-in {name} cannot be loaded: {why}." for name, why in failures.items()
            )
            raise ValueError(f"there is no rule `{setting.rule}`. {_hint(setting.rule, detectors)}{broken}")
        if setting.parameters and setting.match != ["*"] and issubclass(detectors[setting.rule], RunDetector):
            raise ValueError(f"the parameters of `{setting.rule}` hold for the whole run: leave out `match`.")
        _typed(detectors[setting.rule], setting.parameters)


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
            self._made[detector, chosen] = detector(**_typed(detector, parameters))
        made: Kind = self._made[detector, chosen]
        return made

    def is_muted(self, rule: str, name: str) -> bool:
        for setting in reversed(self._settings):
            if setting.mute is not None and setting.rule in (None, rule) and matches(name, setting.match):
                return setting.mute
        return False


def _typed(detector: type[Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    known = (
        [field.name for field in dataclasses.fields(detector)] if dataclasses.is_dataclass(detector) else []
    )
    typed = {}
    for name, value in parameters.items():
        if name not in known:
            raise ValueError(f"`{detector.rule}` has no parameter `{name}`. {_hint(name, known)}")
        try:
            typed[name] = TypeAdapter(get_type_hints(detector, include_extras=True)[name]).validate_python(
                value
            )
        except ValidationError as error:
            raise ValueError(f"`{name}` of `{detector.rule}`: {error.errors()[0]['msg']}.") from None
    return typed


def _hint(wrong: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(wrong.lower(), list(known), n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Known here: {', '.join(known) or 'none'}."


@cache
def _load_plugin(plugin: str) -> list[type[Detector]]:
    if plugin.endswith(".py"):
        spec = importlib.util.spec_from_file_location(f"runsift_plugin_{digest(plugin)}", plugin)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(plugin)
    found = [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, SeriesDetector | RunDetector)
        and not inspect.isabstract(member)
        and member not in BUILT_IN
    ]
    if not found:
        raise ValueError("it defines no SeriesDetector or RunDetector")
    return found
