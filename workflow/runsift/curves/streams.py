"""Splitting a key into the stream of data that it is about and the channel within it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from runsift.curves.places import TABLES, is_stage, subject, without_generic
from runsift.curves.points import Curve, FilePoints, curves_of
from runsift.curves.scopes import Scope
from runsift.settings.curves import CurveSettings

Split = tuple[str | None, str | None]

PATTERNS = [
    re.compile(pattern)
    for pattern in (
        # WeatherGenerator, from its oldest generation of keys to its newest.
        r"stream\.(?P<stream>.+?)\.loss_[^.]+\.loss_(?P<channel>.+)",
        r"stream\.(?P<stream>[^.]+)\.(?P<channel>.+)",
        r"(?:loss\.[^.]+|Loss[A-Z]\w*)\.(?:loss_avg|stddev_avg|avg)",
        r"(?:loss\.[^.]+|Loss[A-Z]\w*)\.(?P<stream>[^.]+)\.(?:[^.]+\.)?(?P<channel>.+)",
        # `stream.channel`, unless the dot is a decimal point as in `mAP_0.5`.
        r"(?!.*(?<![A-Za-z\d])\d+\.\d)(?P<stream>[^./]+)\.(?P<channel>.+)",
        # `dataset/metric`
        r"(?P<stream>[^/]+)/(?P<channel>.+)",
    )
]
TOTALS = "global"
SUMMARIES = frozenset({"mse", "std", "avg", "loss_avg", "stddev_avg", "loss_mean"})
# Headings under which loggers sort their charts. They name no data.
_HEADING = re.compile(
    r"loss(es)?|metrics?|lr(-.*)?|acc(uracy)?|charts|time|timing|system|perf|resources|progress|trainer"
    r"|grad(ient)?s?(_.*)?|weathergen|rollout|epoch|batch|step|scalars?|hparams?",
    re.IGNORECASE,
)


def split_keys(logs: Sequence[FilePoints], settings: CurveSettings) -> dict[str, Split]:
    """The stream and channel of every key."""
    own = [re.compile(pattern) for pattern in settings.patterns]
    files = _stream_files(logs)
    splits: dict[str, Split] = {}
    # What a file states about a key also holds for another logger's copy of it.
    for curve in sorted(curves_of(logs), key=lambda curve: curve.track.stream is None):
        if curve.key not in splits:
            stream, channel = _split(curve, settings.aliases, own, files.get(curve.log))
            splits[curve.key] = stream, None if stream == TOTALS or channel in SUMMARIES else channel
    return splits


def _split(curve: Curve, aliases: dict[str, str], own: list[re.Pattern[str]], file: str | None) -> Split:
    name = aliases.get(curve.track.name, curve.track.name)
    if not curve.key.endswith(name):
        name = curve.key
    if found := _match(own, curve.key) or _match(own, name):
        return found
    if curve.track.stream and name == curve.track.name:
        return curve.track.stream, curve.track.channel
    if file:
        return file, name
    stage, _, rest = name.partition("/")
    stream, channel = _match(PATTERNS, rest if is_stage(stage) else name) or (None, None)
    if stream is None or is_stage(stream) or _HEADING.fullmatch(stream) or is_stage(channel or ""):
        return None, None
    return stream, channel


def _match(patterns: list[re.Pattern[str]], name: str) -> Split | None:
    for pattern in patterns:
        if match := pattern.fullmatch(name):
            return match.groupdict().get("stream") or None, match.groupdict().get("channel") or None
    return None


def _stream_files(logs: Sequence[FilePoints]) -> dict[FilePoints, str]:
    """Tables that lie side by side, each named after what it is about, hold one stream each."""
    folders: dict[Scope, dict[str, list[FilePoints]]] = defaultdict(lambda: defaultdict(list))
    for log in logs:
        if log.piece.format in TABLES and not log.joined:
            name = subject(log.scope[-1])
            if name and not name.isdigit() and not _HEADING.fullmatch(name):
                folders[log.scope[:-1]][name].append(log)
    streams = {}
    for subjects in folders.values():
        for name, files in subjects.items() if len(subjects) > 1 else ():
            # `train_OCEAN` beside `val_OCEAN` names a stage; a lone `ks_test` is a name.
            own = {without_generic(log.scope[-1]) for log in files}
            streams.update(dict.fromkeys(files, own.pop() if len(own) == 1 else name))
    return streams
