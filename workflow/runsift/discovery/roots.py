"""What to say about a logs folder that holds no run."""

import os
from collections import Counter
from pathlib import Path

from runsift.discovery.candidate import Skipped
from runsift.discovery.run_map import RunMap
from runsift.logfiles.listing import printable
from runsift.problems import Problem, UsageError
from runsift.text import plural

_HOW_TO_SET = "`runsift run DIR`, `snakemake --config logs=DIR`, or `logs:` in the config file"
_MOST_NAMED = 5
_MOST_COUNTED = 10_000


def check_roots(roots: list[Path], runs: RunMap, skipped: list[Skipped], has_store: bool) -> list[Problem]:
    """A problem for each root that is missing or empty. Raises `UsageError` if there is nothing to build."""
    if not roots and not has_store:
        raise UsageError(f"No logs folder is set. Name it with {_HOW_TO_SET}.")
    has_runs = bool(runs.folders or runs.named)
    faults = {}
    for root in roots:
        if not root.is_dir():
            faults[root] = "is a file, not a folder." if root.exists() else "does not exist."
        elif not has_runs or not _has_entries(root):
            faults[root] = f"holds no training run. {_what_was_seen(root, skipped)}"
    if not has_runs and not has_store:
        found = "\n".join(f"The logs folder {printable(str(root))} {fault}" for root, fault in faults.items())
        advice = f"Set `logs` to a folder of runs, or to one run's folder, with {_HOW_TO_SET}."
        forcing = " `curves.files` has a file read in a format that you name." if skipped else ""
        raise UsageError(f"{found}\n{advice}{forcing}")
    advice = "What was stored from it is kept. Is it mounted, and is `logs` right?"
    return [
        Problem(printable(str(root)), f"This logs folder {fault} {advice}") for root, fault in faults.items()
    ]


def _what_was_seen(root: Path, skipped: list[Skipped]) -> str:
    rows = [row for row in skipped if Path(row.path).is_relative_to(root)]
    if not rows:
        return _kinds_of_files(root)
    lines = [f"\n  {os.path.relpath(row.path, root)}: {row.reason}" for row in rows[:_MOST_NAMED]]
    rest = sum(row.files for row in rows[_MOST_NAMED:])
    more = f"\n  and {rest:,} more." if rest else ""
    return (
        f"{plural(sum(row.files for row in rows), 'file')} could not be read as a log:{''.join(lines)}{more}"
    )


def _kinds_of_files(root: Path) -> str:
    kinds: Counter[str] = Counter()
    for _, _, files in os.walk(root):
        kinds.update(printable(Path(name).suffix) or "with no suffix" for name in files)
        if kinds.total() > _MOST_COUNTED:
            break
    if not kinds:
        return "There are no files in it."
    most = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common(_MOST_NAMED))
    return f"None of its files is named like a log: {most}."


def _has_entries(folder: Path) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False
