"""When a run last did something, and how long it usually pauses."""

import re
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from runsift.store.frames import RunStore

# A time with no zone is read as UTC, so it can be this far off.
ZONE_SPAN = 14 * 3600.0
# A smaller wall time counts seconds from the start of the run, not from 1970.
_EARLIEST_DATE = 1e8
_WRITES_UTC = re.compile(r"tfevents|\.wandb$|(^|/)metrics/[^.]*$")


class Clock:
    """The wall times in a run's curves. System metrics do not count: they go on while training hangs."""

    def __init__(self, store: RunStore, last_times: Iterable[float | None]) -> None:
        self._points = store.scan_curves().filter(
            pl.col("wall_time").is_not_null(), ~pl.col("key").str.starts_with("system/")
        )
        self._timed = any(time is not None for time in last_times)

    @cached_property
    def _sources(self) -> list[tuple[str, float, float, int]]:
        """Of each file with dates: its name, first and last time, and last step."""
        if not self._timed:
            return []
        time = pl.col("wall_time")
        spans = self._points.group_by("source").agg(
            first=time.min(), last=time.max(), step=pl.col("step").max()
        )
        return sorted(spans.filter(pl.col("last") > _EARLIEST_DATE).collect(engine="streaming").rows())

    def latest_utc(self, time: float, log_start: float) -> float:
        """The latest moment that a text log's time can mean, as the log began before the curves."""
        lead = min((first for _, first, _, _ in self._sources), default=float("-inf")) - log_start
        return time + (lead if lead >= -ZONE_SPAN else ZONE_SPAN)

    def goes_on_after(self, time: float, log_start: float) -> bool:
        """Whether points were surely logged over a minute after a text log's time."""
        return any(last > self.latest_utc(time, log_start) + 60 for _, _, last, _ in self._sources)

    def last_activity(
        self, modified: float | None, last_step: int | None, log: tuple[float, float] | None, ended: bool
    ) -> float | None:
        """Copied files look new, so times in the logs win. `log` is the text logs' first and last time."""
        # A logger that lags far behind the others does not know when the run last moved.
        current = [source for source in self._sources if source[3] >= 0.8 * (last_step or 0)]
        if current:
            written = max(last for _, _, last, _ in current)
            exact = any(_WRITES_UTC.search(source) for source, _, last, _ in current if last == written)
            if log:
                written = max(written, self.latest_utc(log[1], log[0]))
        elif log and ended:
            # A file that was not copied is a whole time zone off its last line, and so tells the zone.
            written = log[1]
            exact = modified is not None and (modified - written + 60) % 900 > 120
        else:
            return modified
        if modified is None:
            return written
        return min(modified, written) if exact or modified - written > ZONE_SPAN else modified

    def longest_pause(self) -> float | None:
        """Within one start, so that the wait in a queue before a resume does not count."""
        if not self._timed:
            return None
        # Whole seconds keep this small for a curve of millions of points.
        seconds = (
            self._points.select("source", pl.col("wall_time").floor()).unique().collect(engine="streaming")
        )
        pauses = []
        for (source,), times in seconds.partition_by("source", as_dict=True).items():
            longest = times["wall_time"].sort().diff().drop_nulls().top_k(2).sort()
            if len(longest) == 2:
                # Each start opens its own event or W&B file, but appends to the others.
                pauses.append(float(longest[1 if re.search(r"tfevents|\.wandb$", str(source)) else 0]))
        return max(pauses, default=None)
