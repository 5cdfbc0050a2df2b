"""How many faults the detectors find, and how often they warn of nothing, beside a z-score rule."""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import faults
from benchmarks.sifted import Sifted, Trial, sift, z_score_alarms
from benchmarks.trained.trials import trained_trials
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import Floats

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
# Seeds below 100 were looked at while the thresholds were chosen.
REPORTED_SEED = 1000
TRAINED = {"Real trainers, held out": (2, 3), "Real trainers, used for tuning": (1,)}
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


def report(trials: list[Trial], mistakes: bool, sum_healthy: bool = True) -> Iterator[str]:
    for faulty, heading in ((True, "Faults found"), (False, "Healthy, with a warning or worse")):
        groups = defaultdict(list)
        for trial in trials:
            if trial.faulty == faulty:
                groups[trial.group].append(trial)
        if faulty or sum_healthy:
            groups["**All**"] = [trial for members in groups.values() for trial in members]
        yield from (f"| {heading} | Cases | runsift | z-score |", "| --- | ---: | ---: | ---: |")
        for group, members in groups.items():
            ours, naive = np.mean([(trial.ours, trial.naive) for trial in members], axis=0)
            yield f"| {group} | {len(members)} | {ours:.1%} | {naive:.1%} |"
        yield ""
    if mistakes:
        yield from (f"- {trial.group}: {trial.name}" for trial in trials if trial.ours != trial.faulty)
        yield ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    parser.add_argument("--seed", type=int, default=REPORTED_SEED)
    parser.add_argument("--repeats", type=int, default=2, help="faults of each kind to plant in each curve")
    parser.add_argument("--mistakes", action="store_true", help="list the misses and false alarms")
    options = parser.parse_args()
    for title, seeds in TRAINED.items():
        trained = [trial for seed in seeds for trial in trained_trials(seed)]
        print("\n".join([f"{title}:", "", *report(trained, options.mistakes, sum_healthy=False)]))
    if not options.corpus.is_dir():
        print(f"Public logs were not measured: there is no corpus at {options.corpus}.")
        return
    rng = np.random.default_rng(options.seed)
    healthy: list[Series] = []
    trials = [*public_trials(options.corpus, healthy), *trainer_trials(options.corpus, rng, options.repeats)]
    trials += planted_trials(healthy, rng, options.repeats)
    print("Public logs, and faults planted in them:\n")
    print("\n".join(report(trials, options.mistakes)))


if __name__ == "__main__":
    main()
