"""Loads the built-in detectors and plug-ins, and checks the settings that name them."""

import inspect
from collections.abc import Sequence
from functools import cache

from runsift.diagnosis.detector import Detector, RunDetector, SeriesDetector
from runsift.diagnosis.detectors import BUILT_IN
from runsift.diagnosis.parameters import hint, validated
from runsift.plugins import import_plugin
from runsift.settings.diagnosis import RuleSetting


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
            raise ValueError(f"there is no rule `{setting.rule}`. {hint(setting.rule, detectors)}{broken}")
        if setting.parameters and setting.match != ["*"] and issubclass(detectors[setting.rule], RunDetector):
            raise ValueError(f"the parameters of `{setting.rule}` hold for the whole run: leave out `match`.")
        validated(detectors[setting.rule], setting.parameters)


@cache
def _load_plugin(plugin: str) -> list[type[Detector]]:
    module = import_plugin(plugin)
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
