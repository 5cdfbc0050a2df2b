"""What `define_metric` says of a key: which other key counts its steps, and which way is better."""

from collections.abc import Container

from runsift.formats.wire import Field

# Field numbers of `MetricRecord` and `MetricSummary`.
_NAME, _GLOB, _STEP_METRIC, _SUMMARY, _GOAL = 1, 2, 4, 7, 8
_WAYS = {1: "lower", 2: "higher"}


class MetricDefinitions:
    """Both mappings are by key, or by a pattern `prefix*`."""

    def __init__(self) -> None:
        self.axes: dict[str, str] = {}
        self.goals: dict[str, str] = {}
        # A row need not repeat its axis. None once the axis has shown that it is no counter.
        self._latest: dict[str, int | None] = {}
        self._found: dict[str, str | None] = {}

    def add(self, record: Field) -> None:
        parts = dict(record.fields())
        if not (name := parts.get(_NAME) or parts.get(_GLOB)):
            return
        if _STEP_METRIC in parts:
            self.axes[name.text()] = parts[_STEP_METRIC].text()
            self._found.clear()
        # `summary="max"` has taken the place of `goal`.
        kept = (
            [n for n, flag in parts[_SUMMARY].fields() if n in _WAYS and flag.integer()]
            if _SUMMARY in parts
            else []
        )
        goal = parts[_GOAL].integer() if _GOAL in parts else kept[0] if len(kept) == 1 else 0
        if goal in _WAYS:
            self.goals[name.text()] = _WAYS[goal]

    def take_by_axis(
        self, row: dict[str, float], usual: Container[str]
    ) -> dict[tuple[int, str], dict[str, float]]:
        """Moves the values that have an axis of their own out of `row`, by their step and its unit."""
        taken: dict[tuple[int, str], dict[str, float]] = {}
        axes = {axis for axis in self.axes.values() if axis not in usual}
        for axis in axes & row.keys():
            counts = float(row[axis]).is_integer() and abs(row[axis]) <= 2**53
            self._latest[axis] = int(row[axis]) if counts and self._latest.get(axis, 0) is not None else None
        for key in list(row) if axes else ():
            axis = key if key in axes else self._axis_of(key) or ""
            if (step := self._latest.get(axis)) is not None:
                unit = "epoch" if axis.lower().endswith("epoch") else "step"
                taken.setdefault((step, unit), {})[key] = row.pop(key)
        return taken

    def _axis_of(self, key: str) -> str | None:
        if key not in self._found:
            patterns = [name for name in self.axes if name.endswith("*") and key.startswith(name[:-1])]
            self._found[key] = self.axes.get(key) or self.axes.get(max(patterns, key=len, default=""))
        return self._found[key]
