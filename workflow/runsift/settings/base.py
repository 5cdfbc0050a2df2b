"""What every group of settings has in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

OneOrMore = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Section(BaseModel):
    """Frozen and closed to unknown keys. A field's `description` is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )
