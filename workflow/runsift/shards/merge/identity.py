"""Telling samples apart by their descriptions."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from runsift.descriptions import ID_NAME, PROCESS_FIELD, parse_fields
from runsift.shards.merge.samplers import COPIES, STRIDED, Deal, Lengths, Sampler, deal, dealing
from runsift.shards.model import Ints

_ID = re.compile(rf"(?i)(?<![\w/.-])(?:{ID_NAME})[\"']?(?: ?[:=] ?| (?=\d))([^,;|\s]+)")
_PROCESS = re.compile(PROCESS_FIELD)


def id_in(description: str) -> str | None:
    """The value of a field whose name says that it is the sample's id."""
    found = _ID.search(description)
    return found[1] if found else None


def without_process(descriptions: list[str]) -> list[str]:
    """A sample is the same whichever rank describes it."""
    if descriptions and _PROCESS.search(descriptions[0]):
        return [_PROCESS.sub("", text) for text in descriptions]
    return descriptions


def stated_keys(descriptions: Sequence[str], fields: Sequence[str]) -> list[str] | None:
    """The values of these fields in each description; None if the descriptions do not have them."""
    keys, lacking = [], 0
    for description in descriptions:
        found = parse_fields(description)
        if all(name in found for name in fields):
            keys.append("\n".join(found[name] for name in fields))
        else:
            keys.append(description)
            lacking += 1
    return None if 2 * lacking > len(keys) else keys


@lru_cache(maxsize=8)
def by_keys(keys: tuple[str, ...], lengths: Lengths, stated: Sampler, source: int) -> Deal:
    """Each key once. The deal names a sampler if one lays the repeats as they lie."""
    numbers: dict[str, int] = {}
    labels = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
    size = len(numbers)
    copies = deal(COPIES, lengths, source=source)
    is_copied = 1 < copies.size == size < len(keys) and all(
        len(np.unique(own)) == len(own) for own in np.split(labels, copies.starts[1:-1])
    )
    for sampler in () if is_copied else dealing(size, lengths, stated):
        if sampler != COPIES and agrees(found := deal(sampler, lengths, size), labels):
            return found
    order = np.argsort(~copies.used if is_copied else deal(STRIDED, lengths).sample, kind="stable")
    first = np.unique(labels[order], return_index=True)[1]
    used = np.zeros(len(keys), dtype=bool)
    used[order[first]] = True
    return Deal(COPIES if is_copied else None, lengths, np.argsort(np.argsort(first))[labels], used)


@lru_cache(maxsize=8)
def ids_of(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(id_in(key) or key for key in keys)


def agrees(found: Deal, labels: Ints) -> bool:
    """Whether the lines that count all differ in label, and each repeat has its twin's."""
    again, first = found.repeats
    return bool((labels[again] == labels[first]).all()) and len(np.unique(labels[found.used])) == found.size
