"""Settings for the tools that wrote the logs."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from runsift.plugins import existing_plugins, plugin_file
from runsift.settings.base import OneOrMore, Section


class TrainerSettings(Section):
    plugins: Annotated[OneOrMore, AfterValidator(existing_plugins)] = Field(
        default=[], description="Your own trainers: `.py` files or importable modules."
    )
    test_is_validation: bool | None = Field(
        default=None,
        description="Whether curves named `test` serve as validation. If unset, that is assumed of a run "
        "that logs them throughout training and has no other.",
    )
    first_checkpoint_epoch: Literal[0, 1] | None = Field(
        default=None,
        description="The number that checkpoint names give the first epoch, where no known tool wrote them.",
    )

    def plugin_files(self) -> list[Path]:
        return [path for plugin in self.plugins if (path := plugin_file(plugin))]
