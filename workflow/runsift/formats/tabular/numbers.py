"""Numbers as people and spreadsheets spell them."""

import numpy as np
import polars as pl

from runsift.formats.tabular.cells import Indices
from runsift.problems import InputError

_WRAPPED = r"^(?:tensor|array|np\.float\d+)\(\[?([^,\])]+).*\)$"
_GROUPED_BY_SPACE = r"(\d)[ '’\u00a0\u202f](\d{3})"
_GROUPED_BY_COMMA = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_GROUPED_BY_POINT = r"^\s*[-+]?[1-9]\d{0,2}(\.\d{3})+\s*$"
_WITH_COMMA = r"^[-+]?[\d.]*,[\d,.]+([eE][-+]?\d+)?$"
_WITH_POINT = r"^\s*[-+]?[\d,]*\.\d+([eE][-+]?\d+)?\s*$"


class Spelling:
    """Reads the cells of one file, and remembers what its commas mean."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.decimal_comma: bool | None = None

    def numbers(self, text: pl.Series, lines: Indices) -> pl.Series:
        """Null for a cell that is no number. `lines` has each cell's line, for a message."""
        values = text.cast(pl.Float64, strict=False)
        unread = np.flatnonzero((values.is_null() & (text != "")).to_numpy())
        if len(unread):
            values = values.scatter(unread, self._unusual(text.gather(unread), text, lines[unread]))
        if self.decimal_comma and self.separator != ",":
            grouped = text.str.contains(_GROUPED_BY_POINT)
            if grouped.any() and not (text.str.contains(_WITH_POINT) & ~grouped).any():
                whole = text.str.strip_chars().str.replace_all(".", "", literal=True)
                values = whole.cast(pl.Float64, strict=False).zip_with(grouped, values)
        return values

    def _unusual(self, cells: pl.Series, text: pl.Series, lines: Indices) -> pl.Series:
        cells = cells.str.strip_chars()
        values = cells.cast(pl.Float64, strict=False)
        if not (values.is_null() & (cells != "")).any():
            return values
        cells = cells.str.replace(_WRAPPED, "$1").str.replace("−", "-", literal=True).str.strip_suffix("%")
        cells = cells.str.replace_all(_GROUPED_BY_SPACE, "$1$2").str.strip_chars()
        has_comma = cells.str.contains(_WITH_COMMA)
        if self.decimal_comma is None and has_comma.any():
            self.decimal_comma = self._is_decimal_comma(cells.filter(has_comma), text)
            if self.decimal_comma is None:
                first = int(has_comma.arg_max() or 0)
                raise InputError(
                    f"In line {lines[first]}, the comma in {cells[first]!r} could mark decimals or thousands."
                    " Save the file without thousands separators, and with decimal points."
                )
        if self.decimal_comma:
            mended = cells.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
        else:
            mended = cells.str.replace_all(r",(\d{3})\b", "$1")
        return mended.zip_with(has_comma, cells).cast(pl.Float64, strict=False)

    def _is_decimal_comma(self, with_comma: pl.Series, text: pl.Series) -> bool | None:
        if not with_comma.str.contains(_GROUPED_BY_COMMA).all():
            return True
        if text.str.contains(_WITH_POINT).any() or with_comma.str.contains(",.*,").any():
            return False
        return True if self.separator == ";" else None
