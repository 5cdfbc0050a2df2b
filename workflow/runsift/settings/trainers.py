"""Settings for the tools that wrote the logs."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from runsift.plugins import existing_plugins, plugin_file
from runsift.settings.base import OneOrMore, Section


class TrainerSettings(Section):
    plugins: Annotated[OneOrMore, AfterValidator(existing_plugins)] = Field(
        default=[], description="Your own trainers: `.py` files or importable modules."
    )

    def plugin_files(self) -> list[Path]:
        return [path for plugin in self.plugins if (path := plugin_file(plugin))]
