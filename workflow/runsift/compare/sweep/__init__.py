"""What a task's runs say as a sweep: the best recipes, and the settings that matter.

entries -> importance (factors, model, design, effects, breakage, summary)
-> recipes (metrics, ties, headline).
"""

from runsift.compare.configs import differing_keys
from runsift.compare.memo import Memo
from runsift.compare.runs import Row
from runsift.compare.standings import Standing
from runsift.compare.sweep.entries import Entry, entries_of
from runsift.compare.sweep.importance import Importance, Trial, find_importance
from runsift.compare.sweep.recipes import recipe_rows
from runsift.compare.sweep.ties import Noise


class Sweep:
    def __init__(self, standings: list[Standing], memo: Memo) -> None:
        self.standings = standings
        self._entries = entries_of(standings)
        self._importance = _importance(standings, self._entries, memo)

    @property
    def decisive_keys(self) -> list[str]:
        """The settings that are known to move the task's score, the strongest first."""
        return [row["key"] for row in self._importance.rows if row["is_real"] and row["verdict"] != "little"]

    def rows(self) -> dict[str, list[Row]]:
        """The task's rows of `recipes` and `importance`, once its runs have their labels."""
        task = self.standings[0].task
        if not task.primary:
            return {}
        rows, scatter = self._importance
        return {
            "recipes": recipe_rows(task, self._entries, scatter),
            "importance": [row | {"task": task.name} for row in rows],
        }


def _importance(standings: list[Standing], entries: list[Entry], memo: Memo) -> Importance:
    primary = standings[0].task.primary
    # A run without a config is unknown, not different.
    known = sorted((s for s in standings if s.recipe.values), key=lambda s: s.run.id)
    keys = differing_keys(s.recipe._replace(seeds={}) for s in known)
    if not primary or not keys:
        return Importance([], None)
    counted = {seed for entry in entries if not entry.is_short for seed in entry.seeds}
    trials = [
        Trial(
            {key: s.recipe.values[key] for key in keys if key in s.recipe.values},
            s.peak_score if s in counted and not s.doubts else None,
            "diverged" if s.diverged else "crashed" if s.run.status == "crashed" else None,
        )
        for s in known
    ]
    rows, scatter = memo.get(
        [], ("importance", trials, primary.sign), lambda: find_importance(trials, primary.sign)
    )
    return Importance(rows, scatter and Noise(*scatter))
