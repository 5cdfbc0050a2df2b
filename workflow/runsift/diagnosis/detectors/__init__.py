"""The built-in detectors. A new one is a file here and a line below."""

from runsift.diagnosis.detector import Detector
from runsift.diagnosis.detectors.aggregates import AggregateMismatch
from runsift.diagnosis.detectors.channel_scale import ChannelScale
from runsift.diagnosis.detectors.collapse import Collapse
from runsift.diagnosis.detectors.erratic import Erratic
from runsift.diagnosis.detectors.gradients import GradientExploding, GradientVanishing
from runsift.diagnosis.detectors.incomplete import Incomplete
from runsift.diagnosis.detectors.log_event import LogEvent
from runsift.diagnosis.detectors.non_finite import NonFinite
from runsift.diagnosis.detectors.plateau import Plateau
from runsift.diagnosis.detectors.samples import OutlierSamples, RankSkew
from runsift.diagnosis.detectors.spike import Spike
from runsift.diagnosis.detectors.worsening import Divergence, Overfit

BUILT_IN: tuple[type[Detector], ...] = (
    NonFinite,
    Collapse,
    Divergence,
    Erratic,
    GradientExploding,
    GradientVanishing,
    Overfit,
    RankSkew,
    OutlierSamples,
    Spike,
    ChannelScale,
    Plateau,
    Incomplete,
    AggregateMismatch,
    LogEvent,
)
