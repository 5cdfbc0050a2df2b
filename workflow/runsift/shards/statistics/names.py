"""What a metric's columns are called."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from runsift.settings.shards import ChannelNames
from runsift.shards.model import Key


def names_dataset(pattern: str, split: str, dataset: str) -> bool:
    return any(pattern == name or fnmatchcase(name, pattern) for name in (dataset, f"{split}/{dataset}"))


def stated_size(sizes: Mapping[str, int], split: str, dataset: str) -> int | None:
    return next((size for pattern, size in sizes.items() if names_dataset(pattern, split, dataset)), None)


def rules_for(rules: Sequence[ChannelNames], key: Key, metric: str) -> list[ChannelNames]:
    # The trainer writes the key `var/nrmse` to `var_nrmse_rank0.csv`.
    patterns = ((rule, rule.metric.replace("/", "_")) for rule in rules)
    return [
        rule
        for rule, pattern in patterns
        if (pattern == metric or fnmatchcase(metric, pattern))
        and names_dataset(rule.dataset, key.split, key.dataset)
    ]


def misfit(rules: Sequence[ChannelNames], key: Key, metric: str, width: int) -> str | None:
    """A complaint if names are configured for the metric, but not as many as it has columns."""
    matching = rules_for(rules, key, metric)
    if not matching or any(len(rule.names) == width for rule in matching):
        return None
    return (
        f"shards.channels gives {len(matching[0].names)} names for {metric}, "
        f"which has {width} columns in {key.split}/{key.dataset}; they are not used."
    )


def channel_names(rules: Sequence[ChannelNames], header: list[str], width: int) -> list[str]:
    """The configured names, else those in the header, else the columns' numbers. No two are equal."""
    for rule in rules:
        if len(rule.names) == width:
            return rule.names
    if not header:
        return [str(index) for index in range(width)]
    names = [name or str(index) for index, name in enumerate(header)]
    while len(counts := Counter(names)) < width:
        names = [name if counts[name] == 1 else f"{name}.{index}" for index, name in enumerate(names)]
    return names
