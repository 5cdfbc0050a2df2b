import json

import pytest

from tests.formats.helpers import curves, faults

HISTORY = [
    {"epoch": 0.5, "grad_norm": 1.5, "loss": 2.25, "step": 10},
    {"epoch": 1.0, "grad_norm": float("nan"), "loss": 0.0, "step": 20},
    {"epoch": 1.0, "eval_loss": 3.125, "step": 20},
]
OUT_OF_PATIENCE = {
    "EarlyStoppingCallback": {
        "args": {"early_stopping_patience": 2},
        "attributes": {"early_stopping_patience_counter": 2},
    }
}


def state(indent=2, **changes):
    content = {"best_model_checkpoint": "out/checkpoint-20", "global_step": 20, "log_history": HISTORY}
    return json.dumps(content | {"max_steps": 100} | changes, indent=indent)


@pytest.mark.parametrize("indent", [2, None])
def test_history(parse, indent):
    reading = parse(state(indent), "renamed.json")
    assert curves(reading) == {
        "grad_norm": [(10, "1.5"), (20, "nan")],
        "loss": [(10, "2.25"), (20, "0")],
        "eval_loss": [(20, "3.125")],
    }
    assert reading.full_copy and reading.points["epoch"][0] == 0.5
    assert (reading.ending["max_steps"], reading.ending["best_checkpoint"]) == (100, "out/checkpoint-20")


@pytest.mark.parametrize(
    ("changes", "ended", "early_stopped"),
    [
        ({}, False, False),
        ({"max_steps": 20}, True, False),
        ({"log_history": [*HISTORY, {"step": 20, "train_runtime": 9}]}, True, False),
        ({"log_history": [{"step": 5, "train_runtime": 9}, *HISTORY]}, False, False),
        ({"stateful_callbacks": OUT_OF_PATIENCE}, True, True),
    ],
)
def test_ending(parse, changes, ended, early_stopped):
    ending = parse(state(**changes), "trainer_state.json").ending
    assert (ending["ended"], ending["early_stopped"]) == (ended, early_stopped)


def test_a_cut_file_gives_its_whole_rows_and_no_ending(parse):
    text = state()
    reading = parse(text[: text.index("3.125") + 3], "trainer_state.json")
    assert list(curves(reading)) == ["grad_norm", "loss"] and len(reading.points) == 4
    assert faults(reading) == [(None, "info")] and not reading.ending
