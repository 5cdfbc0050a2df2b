"""Seeded evaluations as samplers deal them, each with its right answer.

The deals come from torch and accelerate where those are installed, and otherwise from small models.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from benchmarks.deals import SAMPLERS, Batches, Request, modelled

DESCRIPTIONS = ("ids", "text", "classes", "none")
VALUES = ("floats", "rounded", "right or wrong")
HISTORIES = ("one pass", "one pass", "twice", "resumed", "resumed on other ranks")
JUDGED_STEP = 20
T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    sampler: str
    size: int
    world: int
    batch: int
    descriptions: str
    values: str
    history: str
    # Whether the passes of one step give the same values, and how many other steps there are.
    repeatable: bool
    other_steps: int
    seed: int

    @classmethod
    def drawn(cls, seed: int) -> "Case":
        rng = np.random.default_rng(seed)

        def pick(options: Sequence[T]) -> T:
            return options[rng.integers(len(options))]

        size, world, batch = int(rng.integers(40, 240)), pick((2, 3, 4, 8)), pick((1, 4, 8, 16))
        kinds = pick(DESCRIPTIONS), pick(VALUES), pick(HISTORIES)
        return cls(pick(SAMPLERS), size, world, batch, *kinds, pick((True, False)), pick((0, 2)), seed)

    @property
    def leaves_a_trace(self) -> bool:
        """False for a second pass with no ids, no other step, and values that are new or only 0 and 1."""
        is_bare = self.descriptions in ("classes", "none") and not self.other_steps
        return (
            self.history == "one pass" or not is_bare or (self.repeatable and self.values != "right or wrong")
        )

    def requests(self) -> list[Request]:
        """The deals of the first pass and of the last."""
        other = {2: 4, 3: 2, 4: 2, 8: 4}[self.world] if "other ranks" in self.history else self.world
        return [(self.sampler, self.size, world, self.batch) for world in (other, self.world)]

    def write(self, run: Path, first: Batches, last: Batches) -> NDArray[np.float64]:
        """Returns the value of each sample that the last pass of the judged step covers."""
        rng = np.random.default_rng(self.seed)
        values = self._values(rng)
        if self.history != "one pass":
            share = 1 if self.history == "twice" else rng.uniform(0.2, 0.8)
            earlier = [own[: int(np.ceil(share * len(own)))] for own in first]
            self._append(run, JUDGED_STEP, earlier, values if self.repeatable else self._values(rng))
        self._append(run, JUDGED_STEP, last, values)
        if self.other_steps:
            self._append(run, JUDGED_STEP - 10, first, self._values(rng))
            self._append(run, JUDGED_STEP + 10, last, self._values(rng))
        return values[sorted({sample for own in last for batch in own for sample in batch})]

    def _values(self, rng: np.random.Generator) -> NDArray[np.float64]:
        if self.values == "right or wrong":
            return (rng.random(self.size) < 0.8).astype(float)
        return rng.lognormal(size=self.size).round(2 if self.values == "rounded" else 7)

    def _append(self, run: Path, step: int, deal: Batches, values: NDArray[np.float64]) -> None:
        folder = run / f"metric/valid/step_{step}/data"
        folder.mkdir(parents=True, exist_ok=True)
        pattern = {"ids": "id: {0}, site: s{1}", "text": "storm at t={0}.5", "classes": "class {1}"}
        for rank, batches in enumerate(deal):
            samples = [sample for batch in batches for sample in batch]
            with open(folder / f"error_rank{rank}.csv", "a") as file:
                file.writelines(f"{values[sample]}\n" for sample in samples)
            if self.descriptions != "none":
                with open(folder / f"description_rank{rank}.txt", "a") as file:
                    file.writelines(pattern[self.descriptions].format(s, s % 3) + "\n" for s in samples)


def real_deals(requests: list[Request], python: str = sys.executable) -> list[Batches] | None:
    """The deals of the real samplers in that interpreter; None if it lacks torch or accelerate."""
    script = Path(__file__).with_name("deals.py")
    done = subprocess.run([python, script], input=json.dumps(requests), capture_output=True, text=True)
    if "ModuleNotFoundError" in done.stderr:
        return None
    done.check_returncode()
    deals: list[Batches] = json.loads(done.stdout)
    return deals


def modelled_deals(requests: list[Request]) -> list[Batches]:
    return [modelled(*request) for request in requests]
