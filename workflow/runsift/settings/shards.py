"""Settings for merging per-rank shards and naming their channels."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from runsift.settings.base import Section


class ChannelNames(Section):
    metric: str = Field(description="Pattern of metric names, as in the shards' file names.")
    dataset: str = Field(default="*", description="Pattern of data set names, or of `split/dataset`.")
    names: list[str] = Field(min_length=1, description="One name for each column, in order.")

    @field_validator("names")
    @classmethod
    def _all_different(cls, names: list[str]) -> list[str]:
        if len(set(names)) < len(names) or not all(names):
            raise ValueError("each column needs a name of its own")
        return names


class ExampleFiles(Section):
    path: str = Field(
        min_length=1,
        description="Template for the end of the files' paths, with `*`, `**`, `{step}`, `{split}`, "
        "`{dataset}` and `{rank}`.",
    )
    id: list[str] = Field(default=[], description="The columns that together identify a sample.")
    metrics: list[str] = Field(default=[], description="The columns that are metrics.")

    @field_validator("id", "metrics", mode="before")
    @classmethod
    def _one_or_many(cls, columns: object) -> object:
        return [columns] if isinstance(columns, str) else columns


class ShardSettings(Section):
    sizes: dict[str, Annotated[int, Field(ge=1, le=10**12)]] = Field(
        default={},
        description="Samples in a whole evaluation, by pattern of data set name or `split/dataset`. "
        "Needed only where `problems` says that the files do not tell.",
    )
    identity: list[str] = Field(
        default=[],
        description="Fields of a description (`name: value` or `name=value`) that identify a sample.",
    )
    sampler: Literal["strided", "batches", "blocks", "copies"] | None = Field(
        default=None,
        description="How samples are dealt to ranks: one at a time (`DistributedSampler`), in whole batches "
        "(accelerate), in one block a rank, or all to every rank. Needed only where `problems` asks for it.",
    )
    batch_size: int | None = Field(
        default=None, ge=1, description="Samples in one rank's batch, for `sampler: batches`."
    )
    examples: list[ExampleFiles] = Field(
        default=[],
        description="Per-example files whose path or columns are misread or not recognised. "
        "The first entry that matches applies.",
    )
    channels: list[ChannelNames] = Field(
        default=[],
        description="Names of a metric's columns. The first entry that matches, also in length, applies.",
    )
    worst_samples: int = Field(
        default=5, ge=0, le=100, description="Worst samples kept for each channel and step."
    )
    bins: int = Field(default=20, ge=1, le=500, description="Bins in the histogram of each channel and step.")
