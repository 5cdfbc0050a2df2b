"""Typed settings: the one source of defaults, validation and the reference page."""

from pydantic import Field

from runsift.settings.alerts import AlertSettings
from runsift.settings.base import Section
from runsift.settings.compare import CompareSettings
from runsift.settings.curves import CurveSettings
from runsift.settings.diagnosis import DiagnosisSettings
from runsift.settings.metadata import MetadataSettings
from runsift.settings.metrics import MetricSettings
from runsift.settings.publish import PublishSettings
from runsift.settings.reports import ReportSettings
from runsift.settings.shards import ShardSettings


class Settings(Section):
    logs: list[str] = Field([], description="The folder of training logs, or a list of them.")
    results: str = Field("results", description="The folder for the store, tables and reports.")
    baseline: str | None = Field(None, description="The run to compare with: its id or its folder's name.")
    shards: ShardSettings = Field(default_factory=ShardSettings)
    curves: CurveSettings = Field(default_factory=CurveSettings)
    metadata: MetadataSettings = Field(default_factory=MetadataSettings)
    metrics: MetricSettings = Field(default_factory=MetricSettings)
    diagnosis: DiagnosisSettings = Field(default_factory=DiagnosisSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    reports: ReportSettings = Field(default_factory=ReportSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    publish: PublishSettings = Field(default_factory=PublishSettings)
