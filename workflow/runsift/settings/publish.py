"""Settings for publishing to W&B and MLflow."""

from pydantic import ConfigDict, Field, field_validator

from runsift.settings.base import Section


class WandbSettings(Section):
    project: str | None = Field(
        default=None,
        pattern=r"^[^/\\#?%:]{1,128}$",
        description="The W&B project to publish to. Off while unset.",
    )
    entity: str | None = Field(
        default=None, description="The team or user that owns it; by default your own."
    )


class MlflowSettings(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    experiment: str | None = Field(
        default=None,
        min_length=1,
        max_length=256,
        description="The MLflow experiment to publish to. Off while unset.",
    )
    tracking_uri: str | None = Field(
        default=None,
        description="The tracking server, without credentials; by default `MLFLOW_TRACKING_URI`.",
    )

    @field_validator("tracking_uri")
    @classmethod
    def _no_credentials(cls, uri: str | None) -> str | None:
        if uri and "@" in uri:
            raise ValueError(
                "must not hold credentials; set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, "
                "or MLFLOW_TRACKING_URI, in the environment"
            )
        return uri


class PublishSettings(Section):
    wandb: WandbSettings = Field(default_factory=WandbSettings)
    mlflow: MlflowSettings = Field(default_factory=MlflowSettings)
    runs: list[str] = Field(default=["*"], description="Patterns of the ids of the runs to publish.")
    statistics: list[str] = Field(
        default=["mean", "std", "median", "q05", "q95", "max"],
        description="The columns of the `stats` table that are sent for each channel.",
    )
    max_points: int = Field(
        default=1000, ge=16, le=100_000, description="About how many points of a curve one publication sends."
    )

    @field_validator("statistics")
    @classmethod
    def _known_columns(cls, names: list[str]) -> list[str]:
        known = ("n", "mean", "std", "min", "q05", "q25", "median", "q75", "q95", "max")
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return list(dict.fromkeys(names))

    @property
    def destinations(self) -> list[str]:
        configured = {"wandb": self.wandb.project, "mlflow": self.mlflow.experiment}
        return [name for name, place in configured.items() if place]
