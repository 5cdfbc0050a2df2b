"""How a run ended and what is wrong with it, from the store alone."""

from typing import TYPE_CHECKING

from runsift.problems import UsageError

if TYPE_CHECKING:
    from runsift.settings import Settings
    from runsift.store.frames import RunStore


def check_settings(settings: "Settings") -> None:
    """Raise UsageError for a rule or parameter that does not exist, or a value that does not fit."""
    if any(setting.rule for setting in settings.diagnosis.rules):
        # The detectors need numpy, which most starts can do without.
        from runsift.diagnosis.rules import check

        try:
            check(settings.diagnosis.rules, settings.diagnosis.plugins)
        except ValueError as error:
            raise UsageError(f"The settings are not valid:\n  diagnosis: {error}") from None


def update(store: "RunStore", settings: "Settings") -> None:
    """Write the run's `outcome`, `flags` and `findings`."""
    # Imported here because the Snakefile loads `status` and must not wait for polars.
    from runsift.diagnosis import stage

    stage.update(store, settings)
