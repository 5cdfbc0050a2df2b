"""Seeded simulations of the comparison's intervals and verdicts: python -m benchmarks.comparison."""

import sys
from dataclasses import dataclass

import numpy as np
import polars as pl

from runsift.compare.cells import compare_cells
from runsift.compare.evidence import judge
from runsift.compare.grid import Channel
from runsift.compare.inference import Floats, Ints, paired, t_quantile, unpaired
from runsift.compare.matching import EvaluationPair, compare_scores
from runsift.compare.primary import PrimaryMetric
from runsift.compare.samples import Samples, pair_up
from runsift.settings import Settings

GAIN = -0.03


@dataclass(frozen=True)
class Errors:
    """An error is a sample's difficulty times a run's own noise: both log-normal, with mean 1."""

    n: int
    skew: float = 1.0
    noise: float = 0.1
    cluster: int = 1
    is_paired: bool = True

    def __str__(self) -> str:
        kind = f", clusters of {self.cluster}" * (self.cluster > 1) + ", unpaired" * (not self.is_paired)
        return f"{self.n:,} samples, σ {self.skew:g}, noise {self.noise:g}{kind}"

    @property
    def clusters(self) -> Ints | None:
        return np.arange(self.n) // self.cluster if self.cluster > 1 else None

    def draw(self, rng: np.random.Generator, columns: int, change: float) -> tuple[Floats, Floats]:
        """A run whose true mean differs by `change` from the baseline's 1, and that baseline."""

        def factor(sigma: float) -> Floats:
            normal = rng.standard_normal((self.n, columns))
            if self.clusters is not None:
                normal = (normal + rng.standard_normal(normal.shape)[self.clusters]) / np.sqrt(2)
            return np.exp(sigma * normal - sigma**2 / 2)

        difficulty = factor(self.skew)
        baseline = difficulty * factor(self.noise)
        return (difficulty if self.is_paired else factor(self.skew)) * factor(self.noise) * (
            1 + change
        ), baseline


def coverage(errors: Errors, repeats: int, seed: int = 0) -> dict[str, float]:
    """How often intervals hold the true 3% gain; `student` ignores skew and clusters."""
    run, baseline = errors.draw(np.random.default_rng(seed), repeats, GAIN)
    found = paired(run, baseline, errors.clusters) if errors.is_paired else unpaired(run, baseline)
    changes = run - baseline
    reach = t_quantile(errors.n - 1.0) * changes.std(axis=0, ddof=1) / np.sqrt(errors.n)
    return {
        "diff": float(np.mean((found.ci_low <= GAIN) & (found.ci_high >= GAIN))),
        "relative": float(np.mean(~((found.relative_low > GAIN) | (found.relative_high < GAIN)))),
        "student": float(np.mean(np.abs(changes.mean(axis=0) - GAIN) <= reach)),
    }


def verdicts(errors: Errors, change: float, channels: int, repeats: int, seed: int = 0) -> dict[str, float]:
    """Whole comparisons of independent channels, which is the hardest case for the correction."""
    rng = np.random.default_rng(seed)
    settings = Settings(compare={"cluster_block": errors.cluster} if errors.cluster > 1 else {})
    names = {"error": [str(channel) for channel in range(channels)]}
    scored = [Channel("data", "error", name) for name in names["error"]]
    weights = np.full(channels, 1 / channels)
    primary = PrimaryMetric(scored, weights, None, weights, "lower", frozenset(), "", False, True)
    outcomes = []
    for _ in range(repeats):
        arrays = errors.draw(rng, channels, change)
        ours, theirs = (_samples(values, errors.is_paired) for values in arrays)
        match = EvaluationPair("data", ours, theirs, pair_up(ours, theirs, False), names, names, settings)
        score, reference = (float(np.exp(np.log(values.mean(axis=0)).mean())) for values in arrays)
        test = compare_scores(primary, [match], score, reference)
        cells = compare_cells(match)
        overall = judge(cells, primary, test, (score, reference))
        assert overall and test
        said = [row["verdict"] for row in cells]
        anything = {*said, overall["verdict"]} != {"unclear"}
        covered = test.relative_low <= change <= test.relative_high
        outcomes.append((anything, overall["verdict"] == "better", said.count("better") / channels, covered))
    return dict(zip(("any", "score", "channels", "covered"), np.mean(outcomes, axis=0).tolist(), strict=True))


def _samples(values: Floats, is_paired: bool) -> Samples:
    rows = len(values) * is_paired
    metrics = ({"error": values}, {}) if is_paired else ({}, {"error": values})
    return Samples(*metrics, np.arange(rows), pl.Series([None] * rows, dtype=pl.String), ())


USUAL = [
    Errors(35, skew=0.5),
    Errors(35),
    Errors(35, noise=0.02),
    Errors(200),
    Errors(1021),
    Errors(1021, skew=1.5),
    Errors(96, cluster=8),
    Errors(400, cluster=10),
    Errors(35, is_paired=False),
]
EXTREME = [Errors(35, skew=1.5, noise=0.02), Errors(10, noise=0.02)]


def main() -> int:
    met = True
    print(
        "| Errors | Coverage of `diff` | Of `relative` | Plain Student interval |\n| --- | --- | --- | --- |"
    )
    for errors in USUAL + EXTREME:
        runs = [coverage(errors, 1000, seed) for seed in range(10)]
        shares = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        met &= errors in EXTREME or all(0.93 <= shares[name] <= 0.97 for name in ("diff", "relative"))
        print(f"| {errors}{' (extreme)' * (errors in EXTREME)} |", *(f"{s:.1%} |" for s in shares.values()))

    print("\n| Errors | Equal runs: any verdict | 3% gain: score won | Channels won | Score coverage |")
    print("| --- | --- | --- | --- | --- |")
    for errors in (Errors(35, skew=0.5), Errors(35), Errors(400, cluster=10), Errors(1021), USUAL[-1]):
        equal, gain = verdicts(errors, 0, 22, 1000), verdicts(errors, GAIN, 22, 1000, seed=1)
        met &= equal["any"] <= 0.05 and (errors.n < 1000 or gain["channels"] > 0.9)
        shares = [equal["any"], gain["score"], gain["channels"], gain["covered"]]
        print(f"| {errors} |", *(f"{share:.1%} |" for share in shares))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
