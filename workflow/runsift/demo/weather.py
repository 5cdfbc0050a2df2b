"""A toy atmosphere on a ring of stations, and the data sets drawn from it."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

CHANNELS = ("temperature", "pressure", "wind_u", "wind_v", "humidity")
LEAD_TIMES = tuple(f"{hours}h" for hours in range(6, 49, 6))
STATIONS = 16
# Name -> days, first day, strength of what cannot be predicted. No size divides by the number of ranks.
_DATASETS = {
    "archive": (3001, date(2012, 1, 1), 0.10),
    "coast": (181, date(2022, 1, 1), 0.09),
    "mountains": (142, date(2022, 1, 1), 0.13),
    "next_year": (150, date(2024, 1, 1), 0.10),
}
SPLITS = {"valid": ("coast", "mountains"), "test": ("next_year",)}
_SEASONS = ("winter", "spring", "summer", "autumn")
_STORMINESS = np.array([1.25, 1.0, 0.75, 1.0])


@dataclass(frozen=True)
class Dataset:
    descriptions: list[str]
    now: Array  # sample, station, channel
    future: Array  # sample, station, channel, lead time


@cache
def dataset(name: str) -> Dataset:
    size, first_day, noise = _DATASETS[name]
    random = np.random.default_rng(list(name.encode()))
    days = [first_day + timedelta(days=3 * sample) for sample in range(size)]
    seasons = [day.month % 12 // 3 for day in days]
    state = random.normal(size=(size, STATIONS, len(CHANNELS)))
    state = (state + 0.5 * np.roll(state, 1, axis=1)) * _STORMINESS[seasons, None, None]
    states = [state]
    for _ in LEAD_TIMES:
        states.append(_six_hours_on(states[-1]) + noise * random.normal(size=state.shape))
    descriptions = [f"date: {day}, season: {_SEASONS[s]}" for day, s in zip(days, seasons, strict=True)]
    return Dataset(descriptions, state, np.stack(states[1:], axis=-1))


def _six_hours_on(state: Array) -> Array:
    """Wind carries all but humidity from station to station, so only humidity needs no view upwind."""
    drift = np.array([0.24, 0.16, 0.20, 0.12, 0.0])
    moved = state + drift * (np.roll(state, 1, axis=1) - state)
    temperature, pressure, wind_u, wind_v, humidity = np.moveaxis(moved, -1, 0)
    return np.stack(
        [
            temperature + 0.08 * np.tanh(wind_v),
            0.98 * pressure - 0.05 * temperature,
            0.97 * wind_u + 0.12 * wind_v,
            0.97 * wind_v - 0.12 * wind_u,
            0.85 * humidity + 0.1 * np.tanh(humidity),
        ],
        axis=-1,
    )
