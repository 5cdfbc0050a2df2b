"""Random data sets, dealt out as the sampler does, with kills and resumes."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shards.dealer import DESCRIBE, Trainer, evaluation, merge, recovers, snapshot, warnings_of

worlds = st.sampled_from([1, 2, 3, 4, 11])
# The world size, and for a pass that is killed, the share of its batches that each rank gets through.
passes = st.tuples(worlds, st.none() | st.lists(st.floats(0, 0.99), min_size=11, max_size=11))


def trainers(descriptions):
    return st.fixed_dictionaries(
        {
            "size": st.integers(5, 60),
            "batch": st.sampled_from([1, 2, 4, 8]),
            "descriptions": st.sampled_from(descriptions),
            "batch_info": st.booleans(),
            "per_batch": st.booleans(),
            "rng": st.integers(0, 1000).map(np.random.default_rng),
        }
    )


def evaluate(trainer, step, world, progress, values=None):
    batches = -(-trainer.size // (world * trainer.batch))
    stops = progress and [int(share * batches) for share in progress]
    return trainer.evaluate(step, world, values, batches=stops)


@settings(max_examples=60)
@given(trainers(["unique"]), st.lists(passes, max_size=2), worlds, st.booleans(), st.booleans())
def test_with_identifying_descriptions_the_last_pass_comes_back(
    options, earlier, world, is_alone, same_weights
):
    with tempfile.TemporaryDirectory() as folder:
        trainer = Trainer(Path(folder) / "run", **options)
        values = trainer.errors()
        for first_world, progress in earlier:
            evaluate(trainer, 20, first_world, progress, values if same_weights else None)
        trainer.evaluate(20, world, values)
        if not is_alone:
            trainer.evaluate(30, world)
        store = merge(trainer.folder)
        assert recovers(store, 20, values)
        assert evaluation(store, 20)["complete"]


@settings(max_examples=60)
@given(trainers(list(DESCRIBE)), st.lists(passes, min_size=1, max_size=3))
def test_whatever_the_evidence_a_result_is_right_or_reported(options, history):
    with tempfile.TemporaryDirectory() as folder:
        trainer = Trainer(Path(folder) / "run", **options)
        for step in (10, 15):
            trainer.evaluate(step, history[0][0])
        results = [(evaluate(trainer, 20, *each), each[1] is None) for each in history]
        trainer.evaluate(30, history[-1][0])
        store = merge(trainer.folder)
        if whole := [values for values, is_whole in results if is_whole]:
            assert recovers(store, 20, whole[-1]) or warnings_of(store)
        if len(history) == 1 and whole:
            assert warnings_of(store) == []


@settings(max_examples=12)
@given(trainers(list(DESCRIBE)), st.lists(passes, min_size=2, max_size=4), st.randoms(use_true_random=False))
def test_any_order_of_increments_ends_as_a_fresh_build(options, history, random):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        trainer = Trainer(root / "final", **options)
        trainer.evaluate(0, history[0][0], batches=2)
        for world, progress in history:
            evaluate(trainer, random.choice([10, 20, 30]), world, progress)
        files = {path.relative_to(trainer.folder): path.read_bytes() for path in sorted(root.rglob("*.*"))}
        written = dict.fromkeys(files, 0)
        for is_last in (False, False, False, True):
            for name, content in files.items():
                reach = (
                    len(content)
                    if is_last
                    else random.choice([0, len(content), random.randint(0, len(content))])
                )
                if reach > written[name] or (is_last and not content):
                    written[name] = reach
                    (root / "run" / name).parent.mkdir(parents=True, exist_ok=True)
                    (root / "run" / name).write_bytes(content[:reach])
            (root / "run").mkdir(exist_ok=True)
            store = merge(root / "run")
        assert snapshot(store) == snapshot(merge(trainer.folder, root / "fresh"))
