"""Settings for run status and detectors."""

from pathlib import Path

from pydantic import Field

from runsift.settings.base import Section


class DiagnosisSettings(Section):
    stalled_after_minutes: float | None = Field(None, gt=0, description="Silence after which a run stalls.")

    def plugin_files(self) -> list[Path]:
        return []
