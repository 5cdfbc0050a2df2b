"""Rows of named cells become points: which columns are axes, and which are series."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np
import polars as pl

from runsift import limits
from runsift.formats.clock import parse_time, ticks_per_second
from runsift.formats.reading import NAME, Reading
from runsift.formats.tabular import names
from runsift.formats.tabular.cells import Cells, Floats
from runsift.formats.tabular.epochs import EpochOffsets
from runsift.problems import InputError

_UNITS = ("step", "samples", "epoch", "row")
_JUDGED_VALUES = 1000
_PLACES = ("stream", "channel")
_STAGE = r"(?i)^(train|val|eval|test)"


class Table:
    """Takes the rows of one file batch by batch. A column's part is settled where it first has values."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.rows = 0
        self.highest_epoch = np.nan
        self.times_training = False
        self.keys: set[str] = set()
        self.verdicts: dict[tuple[str, object], bool] = {}
        self.offsets = EpochOffsets(reading)

    def add(self, cells: Cells, streams: Mapping[str, tuple[str, str]] | None = None) -> None:
        """`streams` gives the stream and channel of the columns whose header states them."""
        self.keys.update(cells.names)
        if len(self.keys) > limits.CHANNELS:
            raise InputError(f"It has more than {limits.CHANNELS:,} different keys.")
        if any(len(name) > names.LONGEST_KEY for name in cells.names):
            raise InputError(f"A key is longer than {names.LONGEST_KEY:,} characters.")
        if not cells.row_count:
            return
        batch = _Batch(cells, self.verdicts)
        by_row = self._axes(batch) | batch.labels()
        named, place = batch.keys()
        self.rows += cells.row_count

        kept = np.flatnonzero(batch.is_series[cells.column])
        row, column = cells.row[kept], cells.column[kept]
        key = pl.Series(cells.names, dtype=NAME).gather(column)
        if named is not None or place is not None:
            is_value = pl.Series(column == batch.columns.get("value", -1))
            own = pl.Series([None], dtype=NAME) if named is None else named.cast(NAME).gather(row)
            own = own.zip_with(is_value, key)
            key = (own if place is None else _joined([place.gather(row), own], ".")).fill_null(key)
        points = pl.DataFrame(by_row)[row].with_columns(key=key, value=cells.value[kept])
        if streams:
            pairs = [streams.get(name, (None, None)) for name in cells.names]
            points = points.hstack(
                pl.DataFrame(pairs, {"stream": NAME, "channel": NAME}, orient="row")[column]
            )
        self.reading.add_points(points)

    def _axes(self, batch: "_Batch") -> dict[str, pl.Series]:
        count = batch.cells.row_count
        epoch = batch.axis(names.EPOCHS, _is_anything)
        if epoch is None:
            epoch = batch.axis(names.LIKELY_EPOCHS, _is_counter, keep=True)
        step = batch.axis(names.STEPS, _is_mostly_whole)
        if step is None:
            if not self.rows and any(
                np.isfinite(batch.cells.numbers(c)).any() for _, c in batch.find(names.STEPS)
            ):
                self.reading.report("The steps are not whole numbers, so they are read as a series.")
            step = batch.axis(names.LIKELY_STEPS, _is_counter, keep=True)
        samples = batch.axis(names.SAMPLES, _is_counter)
        whole_epoch = epoch if epoch is not None and batch.passes("epoch", epoch, _is_whole) else None

        steps = np.arange(self.rows, self.rows + count, dtype=np.float64)
        unit = np.full(count, _UNITS.index("row"))
        if step is not None and whole_epoch is not None and not self.reading.full_copy:
            step = self.offsets.apply(step, whole_epoch, batch.cells, batch.is_series)
        for name, values in (("epoch", whole_epoch), ("samples", samples), ("step", step)):
            if values is not None:
                usable = _whole(values)
                steps[usable], unit[usable] = values[usable], _UNITS.index(name)
        axes = {}
        if step is not None and batch.has(("data_time",)):
            validates = self._validates(batch)
            axes["stage"] = pl.Series([None, "val"], dtype=NAME).gather(validates.astype(np.intp))
        if step is not None and epoch is not None and batch.has(("data_time",)):
            # mmengine's validation rows have no epoch, and their `step` counts epochs. When it trains by
            # iterations they count those, and run ahead of the epoch.
            reached = np.fmax(np.fmax.accumulate(epoch), self.highest_epoch)
            counts_epochs = np.isnan(epoch) & _whole(step) & (step > 0) & (step <= reached)
            unit[counts_epochs] = _UNITS.index("epoch")
            epoch, self.highest_epoch = np.where(counts_epochs, step, epoch), reached[-1]

        for stated in batch.texts(("step_unit",)):
            unit = stated.replace_strict(_UNITS, range(len(_UNITS)), default=pl.Series(unit)).to_numpy()
        axes |= {
            "step": pl.Series(steps.astype(np.int64)),
            "step_unit": pl.Series(_UNITS, dtype=NAME).gather(unit),
        }
        if samples is not None:
            samples = np.where(_whole(samples), samples, np.nan)
        for name, values in (("epoch", epoch), ("samples", samples), ("wall_time", self._clock(batch))):
            if values is not None:
                axes[name] = pl.Series(np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
        return axes

    def _validates(self, batch: "_Batch") -> np.ndarray:
        """mmengine names no stage, and times its validation under the same keys as its training."""
        timed, trains = batch.filled(("data_time",)), batch.filled(("lr", "base_lr", "epoch", "iter", "loss"))
        self.times_training |= bool((timed & batch.filled(("loss",))).any())
        return np.asarray(timed & ~trains & self.times_training)

    def _clock(self, batch: "_Batch") -> Floats | None:
        for name, column in batch.find(names.CLOCKS):
            numbers = batch.cells.numbers(column)
            if batch.passes(name, numbers, _is_date):
                batch.is_series[column] = False
                return numbers / (ticks_per_second(_first(numbers)) or np.nan)
            texts = batch.cells.texts(column)
            if (first := texts.drop_nulls().first()) is None:
                continue
            if parse_time(str(first)) is not None:
                return np.array([parse_time(text) if text else None for text in texts.to_list()], np.float64)
            if not self.rows and re.search(r"\b20\d\d\b|\d/\d+/\d", str(first)):
                self.reading.report(
                    f"The times in {name!r}, such as {str(first)[:40]!r}, are not used:"
                    " write dates as year-month-day.",
                    severity="info",
                )
        return None


class _Batch:
    """Cells, and which of their columns have not been claimed as something other than a series."""

    def __init__(self, cells: Cells, verdicts: dict[tuple[str, object], bool]) -> None:
        self.cells = cells
        self.verdicts = verdicts
        # Where `Step` and `step` both occur, the one in lower case is the axis.
        order = sorted(range(len(cells.names)), key=lambda column: cells.names[column].islower())
        self.columns = {names.plain(cells.names[column]): column for column in order}
        # A column with no name is the index that pandas writes.
        self.is_series = np.array([name not in ("", "Unnamed: 0") for name in cells.names], bool)

    def has(self, wanted: Sequence[str]) -> bool:
        return any(self.find(wanted))

    def filled(self, wanted: Sequence[str]) -> np.ndarray:
        """The rows that have a number in any of these columns."""
        rows = self.cells.row[np.isin(self.cells.column, [column for _, column in self.find(wanted)])]
        return np.bincount(rows, minlength=self.cells.row_count) > 0

    def find(self, wanted: Sequence[str]) -> Iterator[tuple[str, int]]:
        return ((name, self.columns[name]) for name in wanted if name in self.columns)

    def passes(self, name: str, values: Floats, test: Callable[[Floats], bool]) -> bool:
        """A column is judged once, by its first values."""
        if (name, test) not in self.verdicts:
            first = values[np.isfinite(values)][:_JUDGED_VALUES]
            if not len(first):
                return False
            self.verdicts[name, test] = test(first)
        return self.verdicts[name, test]

    def axis(
        self, wanted: Sequence[str], test: Callable[[Floats], bool], keep: bool = False
    ) -> Floats | None:
        """Each row's value in the first of the wanted columns that has one."""
        axis = None
        for name, column in self.find(wanted):
            values = self.cells.numbers(column)
            if self.passes(name, values, test):
                axis = values if axis is None else np.where(np.isnan(axis), values, axis)
                self.is_series[column] = keep
        return axis

    def labels(self) -> dict[str, pl.Series]:
        labels = {}
        if (rank := self.axis(names.RANKS, _is_rank)) is not None:
            labels["rank"] = pl.Series(rank).cast(pl.Int32, strict=False)
        likely = (texts for texts in self.texts(names.LIKELY_STAGES) if texts.str.contains(_STAGE).any())
        parts = list(islice(chain(self.texts(names.STAGES), likely), 1))
        for name in names.SUBJECTS:
            for texts in self.texts([name]):
                if self.passes(name, texts.rank("dense").cast(pl.Float64).to_numpy(), _is_label):
                    parts.append(texts)
        for name in names.REPEATS:
            if (numbers := self.axis([name], _is_label)) is not None:
                parts.append(f"{name}_" + _spelt(numbers))
        if parts:
            labels["stage"] = _joined(parts, "/")
        return labels

    def texts(self, wanted: Sequence[str]) -> Iterator[pl.Series]:
        return (texts for _, column in self.find(wanted) if (texts := self.cells.texts(column)).count())

    def claim(self, wanted: Sequence[str]) -> list[pl.Series]:
        """Columns of names, some of which may be numbers."""
        columns = [column for _, column in self.find(wanted)]
        self.is_series[columns] = False
        return [self.cells.texts(c).fill_null(_spelt(self.cells.numbers(c))) for c in columns]

    def keys(self) -> tuple[pl.Series | None, pl.Series | None]:
        """For each row: the name of the series in its `value` column, and the stream that it is about."""
        has_value = "value" in self.columns
        named = next(self.texts(names.KEYS), None) if has_value else None
        if named is not None and "key" in self.columns:
            # As in our own exports, the key says it all.
            self.claim(("run", "source", "stream", "channel", "origin"))
        elif any(map(len, self.texts(_PLACES))) or (has_value and self.has(_PLACES)):
            return named, _joined(self.claim(_PLACES), ".")
        return named, None


def _spelt(numbers: Floats) -> pl.Series:
    return pl.Series(numbers).cast(pl.Int64, strict=False).cast(pl.String)


def _joined(parts: Sequence[pl.Series], separator: str) -> pl.Series:
    joined = pl.concat_str(parts, separator=separator, ignore_nulls=True).replace("", None)
    return pl.select(joined).to_series().cast(NAME)


def _whole(values: Floats) -> np.ndarray:
    return np.asarray((np.abs(values) <= 2**53) & (values == np.floor(values)))


def _first(values: Floats) -> float:
    return next((float(value) for value in values if ticks_per_second(value)), np.nan)


def _is_anything(values: Floats) -> bool:
    return True


def _is_whole(values: Floats) -> bool:
    return bool(_whole(values).all())


def _is_mostly_whole(values: Floats) -> bool:
    return bool(_whole(values).mean() > 0.9)


def _is_counter(values: Floats) -> bool:
    return _is_whole(values) and names.rises(values.tolist())


def _is_label(values: Floats) -> bool:
    """A seed that is new in every row tells no series apart."""
    return _is_whole(values) and 2 * len(np.unique(values)) <= len(values) + 1


def _is_rank(values: Floats) -> bool:
    """The rank of a matrix or of a search result varies and is never 0."""
    return _is_whole(values) and values.min() in (0, values.max()) and values.max() < limits.RANKS


def _is_date(values: Floats) -> bool:
    return ticks_per_second(values[0]) is not None
