"""How many faults the detectors find, and how often they warn of nothing, beside a z-score rule."""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks import faults
from runsift import curves, diagnosis, metadata, shards
from runsift.diagnosis.run import Run
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import Floats, Ints
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
# Seeds below 100 were looked at while the thresholds were chosen.
REPORTED_SEED = 1000
RULES_OF_LABEL = {
    "nan": ("non_finite",),
    "inf": ("non_finite",),
    "spike": ("spike",),
    "diverged": ("divergence",),
    "overfit": ("overfit",),
    "stalled": ("plateau",),
}
# For each faulty run of the trainer corpus: the rule, and the steps between which it is right.
TRAINER_FAULTS = {
    "diverged": ("non_finite", 63, 69),
    "killed": ("incomplete", 120, 120),
    "crashed": ("log_event", 80, 97),
    "failed_start": ("log_event", 0, 0),
}


class Trial(NamedTuple):
    """Whether each side found the fault, or for a healthy series, raised an alarm."""

    group: str
    name: str
    faulty: bool
    ours: bool
    naive: bool


@dataclass(frozen=True)
class Sifted:
    flags: pl.DataFrame
    series: list[Series]

    def found(self, rules: tuple[str, ...], window: tuple[float, float], key: str | None = None) -> bool:
        flags = self.flags if key is None else self.flags.filter(key=key)
        return (
            len(flags.filter(pl.col("rule").is_in(rules), pl.col("step").fill_null(0).is_between(*window)))
            > 0
        )

    def warned(self, series: Series) -> bool:
        serious = self.flags.filter(pl.col("severity") != "info").select(series.place._fields)
        return tuple(series.place) in serious.rows()

    def naive(self, window: tuple[float, float], key: str | None = None) -> bool:
        alarms = [z_score_alarms(series) for series in self.series if key in (None, series.place.key)]
        return any(((window[0] <= steps) & (steps <= window[1])).any() for steps in alarms)


def z_score_alarms(series: Series) -> Ints:
    """The steps that are not finite, or over three standard deviations from the 50 points before."""
    values = pl.Series(series.values)
    before = values.shift()
    z = (values - before.rolling_mean(50, min_samples=3)) / before.rolling_std(50, min_samples=3)
    far = (z.abs().fill_nan(0) > 3).fill_null(False).to_numpy()
    return np.concatenate((series.steps[far], series.all_steps[series.nonfinite > 0]))


def sift(folder: Path) -> Sifted:
    with tempfile.TemporaryDirectory() as results:
        store, listing, settings = RunStore(Layout(Path(results)), "run"), list_run(folder), Settings()
        for stage in (shards, curves, metadata):
            stage.update(listing, store, settings)
        diagnosis.update(store, settings)
        run = Run(store, settings)
        return Sifted(store.read("flags"), [*run.channels.series(), *run.curves.series(run.curves.rows)])


def public_trials(corpus: Path, healthy: list[Series]) -> Iterator[Trial]:
    """Also collects in `healthy` the curves that faults can be planted in."""
    for name, entry in json.loads((corpus / "public/expected.json").read_text())["files"].items():
        if not entry.get("labels") or name.startswith("text/"):
            continue
        sifted = sift((corpus / "public" / name).parent)
        by_key = {series.place.key: series for series in sifted.series}
        for label in entry["labels"]:
            series = by_key[label["series"]]
            key, title = series.place.key, f"{name.split('/')[1]} {series.label}"
            if label["label"] == "healthy":
                alarm = sifted.naive((-np.inf, np.inf), key)
                yield Trial("Public curves labelled healthy", title, False, sifted.warned(series), alarm)
                healthy.append(series)
                continue
            slack = 3 * float(np.median(np.diff(series.all_steps)))
            near = (
                (-np.inf, np.inf) if label["step"] is None else (label["step"] - slack, label["step"] + slack)
            )
            window = label.get("window", near)
            found = sifted.found(RULES_OF_LABEL[label["label"]], window, key)
            yield Trial("Public curves with a labelled fault", title, True, found, sifted.naive(window, key))
        if all(label["label"] == "healthy" for label in entry["labels"]):
            labelled = {label["series"] for label in entry["labels"]}
            for series in sifted.series:
                if (
                    series.place.key not in labelled
                    and series.role.kind != "neutral"
                    and len(series.values) >= 5
                ):
                    alarms = sifted.warned(series), bool(len(z_score_alarms(series)))
                    yield Trial(
                        "Unlabelled curves beside healthy ones", f"{name} {series.label}", False, *alarms
                    )
                    healthy += [series] if series.role.kind == "gradient" else []


def trainer_trials(corpus: Path, rng: np.random.Generator, repeats: int) -> Iterator[Trial]:
    for path, truth in json.loads((corpus / "trainer/truth.json").read_text())["runs"].items():
        folder, label = corpus / "trainer/logs" / path.removeprefix("logs/"), truth["label"]
        sifted = sift(folder)
        if label in TRAINER_FAULTS:
            rule, *window = TRAINER_FAULTS[label]
            span = (float(window[0]), float(window[1]))
            yield Trial(
                "Trainer runs with a fault", label, True, sifted.found((rule,), span), sifted.naive(span)
            )
            continue
        for series in sifted.series:
            if series.role.kind != "neutral":
                alarms = sifted.warned(series), bool(len(z_score_alarms(series)))
                yield Trial("Series of the other trainer runs", f"{label} {series.label}", False, *alarms)
        if label in ("baseline", "other_seed"):
            for title, rule in list(faults.IN_SHARDS.items()) * repeats:
                yield _shard_trial(folder, title, rule, rng)


def _shard_trial(folder: Path, title: str, rule: str, rng: np.random.Generator) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        for source in folder.glob("metric/valid/*/ks_short/*"):
            target = Path(scratch) / source.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        faults.plant_in_shards(Path(scratch), rule, rng)
        sifted = sift(Path(scratch))
    return Trial(
        f"Planted: {title}", folder.name, True, sifted.found((rule,), (0, 120)), sifted.naive((0, 200))
    )


def planted_trials(healthy: list[Series], rng: np.random.Generator, repeats: int) -> Iterator[Trial]:
    for series in healthy * repeats:
        if len(series.values) < 30 or series.role.moving_target or series.values.min() <= 0:
            continue
        kinds = {"loss": faults.IN_LOSSES, "gradient": faults.IN_GRADIENTS}.get(series.role.kind, {})
        for title, plant in kinds.items():
            planted = plant(series.values, int(rng.uniform(0.3, 0.75) * len(series.values)), rng)
            sifted, key = _sift_columns(planted.columns), list(planted.columns)[-1]
            found = sifted.found(planted.rules, planted.window, key)
            name = f"{series.label} of {len(series.values)} points"
            yield Trial(f"Planted: {title}", name, True, found, sifted.naive(planted.window, key))


def _sift_columns(columns: dict[str, Floats]) -> Sifted:
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(columns).with_row_index("step").write_csv(Path(folder) / "metrics.csv")
        return sift(Path(folder))


def report(trials: list[Trial]) -> Iterator[str]:
    for faulty, heading in ((True, "Faults found"), (False, "Healthy series with a warning or worse")):
        groups = defaultdict(list)
        for trial in trials:
            if trial.faulty == faulty:
                groups[trial.group].append(trial)
        groups["**All**"] = [trial for members in groups.values() for trial in members]
        yield from (f"| {heading} | Cases | runsift | z-score |", "| --- | ---: | ---: | ---: |")
        for group, members in groups.items():
            ours, naive = np.mean([(trial.ours, trial.naive) for trial in members], axis=0)
            yield f"| {group} | {len(members)} | {ours:.1%} | {naive:.1%} |"
        yield ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    parser.add_argument("--seed", type=int, default=REPORTED_SEED)
    parser.add_argument("--repeats", type=int, default=2, help="faults of each kind to plant in each curve")
    parser.add_argument("--mistakes", action="store_true", help="list the misses and false alarms")
    options = parser.parse_args()
    if not options.corpus.is_dir():
        print(f"The detectors were not measured: there is no corpus of real logs at {options.corpus}.")
        return
    rng = np.random.default_rng(options.seed)
    healthy: list[Series] = []
    trials = [*public_trials(options.corpus, healthy), *trainer_trials(options.corpus, rng, options.repeats)]
    trials += planted_trials(healthy, rng, options.repeats)
    print("\n".join(report(trials)))
    for trial in trials if options.mistakes else ():
        if trial.ours != trial.faulty:
            print(f"- {trial.group}: {trial.name}")


if __name__ == "__main__":
    main()
