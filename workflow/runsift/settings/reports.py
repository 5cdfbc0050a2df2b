"""Settings for the report pages."""

from pathlib import Path

from pydantic import Field, field_validator

from runsift.settings.base import Section


class ReportSettings(Section):
    title: str = Field(default="Training runs", min_length=1, description="The heading of the entry page.")
    notebooks: list[str] = Field(
        default=[], description="Your own notebooks (.ipynb, or .py in percent format); each becomes a page."
    )
    cell_timeout: int = Field(
        default=600, ge=1, description="Seconds after which a notebook's cell is given up."
    )

    @field_validator("notebooks")
    @classmethod
    def _name_distinct_notebooks(cls, notebooks: list[str]) -> list[str]:
        stems: set[str] = set()
        for path in map(Path, notebooks):
            if path.suffix not in (".py", ".ipynb"):
                raise ValueError(f"{path} is not a notebook: its name must end in .ipynb or .py")
            if path.stem in stems:
                raise ValueError(f"two notebooks are called {path.stem}, and each names its page: rename one")
            stems.add(path.stem)
        return notebooks

    def notebook_files(self) -> list[Path]:
        return [Path(name).expanduser().absolute() for name in self.notebooks]
