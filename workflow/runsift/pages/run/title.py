"""A heading for a run whose id a program made up.

It comes from the run alone. The label in `ranking` follows the other runs, and every page would follow it.
"""

from collections.abc import Sequence
from pathlib import Path

from runsift.compare.names import own_name, place
from runsift.roles import words

MOST_SETTINGS = 4
LONGEST_VALUE = 24
# Hydra's config groups, whose values are names already.
NAMES = {"experiment", "model", "_target_"}
TELLING = NAMES | {"seed", "lr", "rate", "decay", "optimizer"}
PLUMBING = {"tags", "paths", "hydra", "logger", "trainer", "test", "workers", "memory", "callbacks"}


def title(run: str, folder: Path, overrides: Sequence[str], tags: Sequence[str]) -> str:
    if own_name(folder.name):
        return run
    settings = []
    for override in overrides:
        key, _, value = override.lstrip("+").partition("=")
        name = key.rpartition(".")[2]
        if name == "_target_":
            value = value.rpartition(".")[2]
        if value and len(value) <= LONGEST_VALUE and "/" not in value and PLUMBING.isdisjoint(words(key)):
            telling = name in TELLING or not TELLING.isdisjoint(words(name))
            settings.append((not telling, value if name in NAMES else f"{name}={value}"))
    texts = list(dict.fromkeys(text for _, text in sorted(settings, key=lambda setting: setting[0])))
    return " ".join(texts[:MOST_SETTINGS]) or ", ".join(tags[:2]) or place(folder) or run
