"""A run's part of the table `skipped`: the files in its listing that could be logs and that no stage read."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from runsift import formats
from runsift.discovery.candidate import Skipped, absolute
from runsift.discovery.names import LOG_LIKE
from runsift.discovery.passed_over import MOST_LISTED, could_be_log
from runsift.discovery.probe import Probe
from runsift.logfiles.listing import Listing, printable
from runsift.settings import Settings
from runsift.store.layout import Layout, read_json

_IGNORED = "The run's trainer keeps no curves in it, or only copies of those in its other files."
_PART_OF_CHECKPOINT = re.compile(r"(checkpoint|ckpt|metadata)(?!.*\.(csv|tsv|jsonl|log|txt)$)[^/]*$")


def skipped_in(
    listing: Listing, used: Collection[str], layout: Layout, run: str, settings: Settings
) -> list[Skipped]:
    """Call it after the run's stages. `used` are the files of samples, which keep no record of names."""
    folder = layout.run_folder(run)
    sources = read_json(folder / "sources.json", {})
    metadata = read_json(folder / "metadata.json", {})
    read = {
        *used,
        *(piece["source"] for piece in sources.get("pieces", ())),
        *sources.get("loggers", ()),
        *metadata.get("used", ()),
    }
    companions = tuple(
        f"{name.removesuffix('meta.yaml')}{companion}/"
        for name, logger in sources.get("loggers", {}).items()
        for companion in formats.COMPANIONS.get(logger["format"], ())
    )
    others = (name for name in listing.without_shards.keys() - read if not name.startswith(companions))
    unread = [name for name in others if could_be_log(f"{listing.folder.name}/{name}")]
    checkpoints = tuple(f"{row['path']}/" for row in metadata.get("checkpoints", ()))
    unread = [
        name for name in unread if not (name.startswith(checkpoints) and _PART_OF_CHECKPOINT.search(name))
    ]
    listed, counted = _fold(sorted(unread))
    probe, problems = Probe(settings.curves, settings.shards.examples), sources.get("problems", {})
    problems |= {name: [{"message": _IGNORED}] for name in metadata.get("ignored", ())}
    rows = [
        Skipped(printable(str(path := absolute(listing.folder, name))), _why(path, probe, problems.get(name)))
        for name in listed
    ]
    reason = "No curves or samples were found in these files."
    return rows + [
        Skipped(printable(str(listing.folder / top)), reason, count) for top, count in counted.items()
    ]


def _fold(names: list[str]) -> tuple[list[str], Counter[str]]:
    """The names to list one by one, and a count for each of the run's sub-folders that has too many."""
    by_top = defaultdict(list)
    for name in names:
        by_top[name.partition("/")[0] if "/" in name else ""].append(name)
    listed: list[str] = []
    counted: Counter[str] = Counter()
    for top, own in by_top.items():
        named = own if len(own) <= MOST_LISTED else [n for n in own if LOG_LIKE.search(n.rpartition("/")[2])]
        named = named if len(named) <= MOST_LISTED else []
        listed += named
        counted[top] = len(own) - len(named)
    return listed, +counted


def _why(path: Path, probe: Probe, problems: list[dict[str, str]] | None) -> str:
    return problems[0]["message"] if problems else probe.why_not(path)
