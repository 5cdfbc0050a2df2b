"""Which of its curves score a run that has no shards."""

from collections import Counter
from collections.abc import Collection

from runsift.compare.measures import is_one_sided, split_measure
from runsift.compare.runs import StoredRun
from runsift.compare.wording import join_names
from runsift.roles import Role, is_set, is_unknown, matches, role, scores_clusters, words
from runsift.settings import Settings
from runsift.store.conventions import Conventions

# Training is far past its last validation at this multiple of that step, plus two validations' interval.
_FAR_PAST = 2
# A test counts as final from this share of the training on.
_FINAL_FROM = 0.9
_UNTRAINED = {"init", "initial", "before", "baseline", "untrained"}
_TOTALS = {"avg", "average", "mean", "total", "epoch", "global", "all", "metrics"}


def role_of(run: StoredRun, key: str, settings: Settings) -> Role:
    """By the settings, the trainer, then the name. The stage of its rows stands in for a missing split."""
    kind, split, moving_target = role(key, settings.metrics)
    if said := run.conventions.roles.get(key):
        kind = said.kind if said.kind and not is_set(key, settings.metrics) else kind
        split = said.split or split
    return Role(kind, split or role(run.series[key]["stage"] or "", settings.metrics).split, moving_target)


def judged_keys(run: StoredRun, settings: Settings) -> list[str]:
    """Losses and scores that may rank a run: none that had no data, and a test only without validation."""
    roles = {
        key: role_of(run, key, settings)
        for key, curve in run.series.items()
        if curve["n_nonfinite"] != curve["n"] or run.blew_up
    }
    keys = sorted(key for key, found in roles.items() if found.kind in ("loss", "score"))
    others = [key for key in keys if roles[key].split != "test"]
    if any(roles[key].split == "valid" for key in others):
        return others
    return [key for key in keys if key in others or _is_final_result(run, key, others)]


def _is_final_result(run: StoredRun, key: str, training: list[str]) -> bool:
    """A single result leaves no step to choose on the test data. An early one says nothing of the run."""
    test = run.series[key]
    if test["n"] != 1 or (training and _UNTRAINED & {*words(key)}):
        return False
    ends = [
        run.series[k]["last_step"] or 0 for k in training if run.series[k]["step_unit"] == test["step_unit"]
    ]
    return bool((test["last_step"] or 0) >= _FINAL_FROM * max(ends, default=0))


def unknown_validation_keys(run: StoredRun, settings: Settings) -> list[str]:
    """Validation curves that could score the run, if anything said which way is better."""
    return sorted(
        key
        for key, curve in run.series.items()
        if curve["n_nonfinite"] != curve["n"]
        and role_of(run, key, settings)[:2] == ("neutral", "valid")
        and is_unknown(key, settings.metrics)
        and not ((said := run.conventions.roles.get(key)) and said.kind)
    )


def telling_keys(run: StoredRun, keys: list[str], settings: Settings) -> list[str]:
    """The curves whose names tell its task. Algorithms that maximise one reward log different losses."""
    return keys if role_of(run, keys[0], settings).moving_target else judged_keys(run, settings)


def stated_score(runs: list[StoredRun], on_validation: bool, settings: Settings) -> Conventions | None:
    """Those of the run whose trainer names the score that most of them select by, if they all have it."""
    stated = [run.conventions for run in runs if run.conventions.score]
    votes = Counter(conventions.score for conventions in stated)
    for conventions in sorted(stated, key=lambda conventions: -votes[conventions.score])[:1]:
        key = conventions.score or ""
        if all(key in judged_keys(run, settings) for run in runs):
            return conventions if is_validation(runs[0], key, settings) or not on_validation else None
    return None


def chosen_keys(run: StoredRun, settings: Settings) -> list[str]:
    """The curves that the `primary` setting names."""
    primary = settings.compare.primary
    if not primary or primary.metric == "*":
        return []
    return _logged_together(
        run, [key for key in judged_keys(run, settings) if matches(key, [primary.metric])]
    )


def default_keys(run: StoredRun, settings: Settings, among: Collection[str] | None = None) -> list[str]:
    """The most general validation loss, or the nearest thing to one; several if they are parts of a loss."""
    keys = equally_general(run, settings, among)
    # `val_loss` and `validate_loss` are one measure.
    is_one = len({tuple(word for word in words(key) if not word.startswith("val")) for key in keys}) == 1
    common = (word for key in keys[:1] for word in words(key) if all(word in words(k) for k in keys))
    if is_one or not any(role(word, settings.metrics).kind == "loss" for word in common):
        return keys[:1]
    return _logged_together(run, keys)


def equally_general(run: StoredRun, settings: Settings, among: Collection[str] | None = None) -> list[str]:
    """The curves with the best claim to score the run, the most customary measure first."""

    def preference(key: str) -> tuple[object, ...]:
        kind, split, moving_target = roles[key]
        _, parts = split_measure(key)
        specific = [word for word in parts if word not in _TOTALS]
        # Rewards come before the losses of the algorithm that maximises them.
        is_goal = (moving_target and not (is_one_sided(key) and split in balanced)) or (
            kind == "score" and is_clustering
        )
        standing = 0 if split == "valid" else 1 if split == "test" else 2 if is_goal else 4 if split else 3
        generality = ("loss" not in parts, is_one_sided(key), "step" in parts, len(specific))
        is_lone_point = split != "valid" and run.series[key]["n"] == 1
        return (standing, kind != "loss", is_lone_point, *generality)

    roles = {key: role_of(run, key, settings) for key in judged_keys(run, settings)}
    is_clustering = scores_clusters(roles)
    balanced = {found.split for found in roles.values() if found.kind == "score" and not found.moving_target}
    keys = [key for key in roles if among is None or key in among]
    if any(found.moving_target and found.kind == "loss" for found in roles.values()):
        # The training losses of a GAN or an RL agent say nothing about its quality.
        keys = [
            key
            for key in keys
            if roles[key].kind == "score"
            or not (roles[key].moving_target or (roles[key].split != "valid" and _is_a_term(key)))
        ]
    if not any(roles[key].split == "valid" for key in keys) and run.conventions.score in roles:
        return [run.conventions.score]
    first = min(map(preference, keys), default=None)
    keys = [key for key in keys if preference(key) == first]
    # A total stands for the other curves of its measure.
    totals = {split_measure(key)[0] for key in keys if _TOTALS & {*words(key)}}
    keys = [key for key in keys if _TOTALS & {*words(key)} or split_measure(key)[0] not in totals]
    return sorted(keys, key=lambda key: split_measure(key)[0])


def why_these(runs: list[StoredRun], keys: list[str], settings: Settings) -> str | None:
    """What to say of the `default_keys`, unless they were the only choice."""
    if keys[1:]:
        return (
            f"No total was logged, so its parts are averaged. To use one, set `compare.primary: {keys[0]}`."
        )
    shared = set.intersection(*({*run.series} for run in runs))
    if others := [key for key in equally_general(runs[0], settings, shared) if key != keys[0]]:
        names = join_names([f"`{key}`" for key in others], "curve")
        setting = f"compare.primary: {others[0]}"
        return f"`{keys[0]}` is assumed to matter more than {names}. If not, set `{setting}`."
    return None


def _is_a_term(key: str) -> bool:
    return {"loss"} < set(words(key)) - _TOTALS - {"train", "training", "step"}


def _logged_together(run: StoredRun, keys: list[str]) -> list[str]:
    starts = [(run.series[key]["step_unit"], run.series[key]["first_step"]) for key in keys]
    return [key for key, start in zip(keys, starts, strict=True) if start == starts[0]]


def is_validation(run: StoredRun, key: str, settings: Settings) -> bool:
    return role_of(run, key, settings).split == "valid"


def early_end(run: StoredRun, key: str, settings: Settings) -> str | None:
    """A caveat if training went on far past the last point of a validation curve."""
    curve = run.series[key]
    training = [
        run.series[other]
        for other in judged_keys(run, settings)
        if not is_validation(run, other, settings)
        and run.series[other]["step_unit"] == curve["step_unit"]
        and run.series[other]["n"] > 1
        and run.series[other]["last_step"] is not None
    ]
    if not training or (last := curve["last_step"]) is None:
        return None
    shortest = min(training, key=lambda series: series["last_step"])
    times = curve["last_wall_time"], shortest["last_wall_time"]
    if None not in times and times[0] >= times[1]:
        # It only counts differently, such as epochs that were logged as steps.
        return None
    interval = (last - curve["first_step"]) / (curve["n"] - 1) if curve["n"] > 1 else last
    if (end := shortest["last_step"]) <= max(1, _FAR_PAST * last + 2 * interval):
        return None
    unit = run.step_unit
    if last == 0 and unit != "epoch":
        return (
            f"Its only validation is at {unit} 0, before any training, "
            f"so its score says nothing of the training up to {unit} {end:,}."
        )
    return (
        f"`{key}` ends at {unit} {last:,}, but `{shortest['key']}` goes on to {end:,}. "
        "The score may miss most of the training, or be left from an earlier one."
    )
