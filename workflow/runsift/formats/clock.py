"""Dates as logs write them. A clock with no zone is taken as UTC, so that every machine reads it alike."""

from datetime import UTC, datetime

_EARLIEST, _LATEST = 9e8, 4.2e9


def parse_time(text: str) -> float | None:
    """Seconds since 1970 from a date that starts with its year."""
    try:
        moment = datetime.fromisoformat(text.strip().replace("/", "-").removesuffix(" UTC"))
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def ticks_per_second(number: float) -> float | None:
    """The unit in which a number is a date of this century. None for a duration."""
    return next((unit for unit in (1.0, 1e3, 1e6, 1e9) if _EARLIEST < number / unit < _LATEST), None)
