"""PyTorch Lightning."""

import re

from runsift.trainers.run import LoggedRun, Selection
from runsift.trainers.trainer import (
    Boundary,
    Checkpoint,
    Checkpoints,
    ConfigFile,
    Length,
    Sign,
    Summary,
    Trainer,
)

_MONITOR = re.compile(r"(.*\.)?(callbacks?|checkpoint\w*|ckpt\w*)\.(.*\.)?monitor")


def _selection(run: LoggedRun) -> Selection | None:
    """What `ModelCheckpoint` monitors, else `EarlyStopping`."""
    keys = sorted(filter(_MONITOR.fullmatch, run.settings), key=lambda key: ("stop" in key.lower(), key))
    for key in keys:
        name, mode = run.settings[key], run.settings.get(f"{key.removesuffix('monitor')}mode", "min")
        curve = next((curve for curve in (name, f"{name}_epoch") if curve in run.curves), None)
        if curve and re.search("val|dev", curve, re.IGNORECASE) and mode in ("min", "max"):
            return Selection(curve, "lower" if mode == "min" else "higher", f"the setting `{key}`")
    return None


def _locate(run: LoggedRun, checkpoint: Checkpoint) -> None:
    """A name counts the steps done by all optimizers, while a logger counts the batches from 0."""
    if (step := checkpoint.step) is None:
        return
    checkpoint.logged_steps = (step - 1, step)
    epoch = run.epochs().get(checkpoint.epoch) if checkpoint.epoch is not None else None
    if not epoch or not epoch.validations or {step - 1, step} & set(epoch.validations):
        return
    whole_multiples = [logged for logged in epoch.validations if logged >= 0 and step % (logged + 1) == 0]
    once_an_epoch = all(other.validations in ([], [other.last]) for other in run.epochs().values())
    # With one optimizer the step lies within its own epoch, and then simply has no validation.
    following = run.epochs().get((checkpoint.epoch or 0) + 1)
    if following and step <= following.first:
        return
    if whole_multiples or once_an_epoch:
        checkpoint.logged_steps = ((whole_multiples or epoch.validations)[-1],)
    elif following:
        checkpoint.fault = "Its step counts otherwise than the curves, and fits no validation of its epoch."


TRAINER = Trainer(
    name="lightning",
    title="Lightning",
    signs=(
        Sign(r"hparams\.yaml", along_with=r"metrics\.csv|.*tfevents.*|.*\.ckpt"),
        Sign(r"version_\d+/(metrics\.csv|.*tfevents.*)"),
        Sign(r"epoch=\d+-step=\d+.*\.ckpt"),
    ),
    boundaries=(Boundary("session", named=r"version_\d+", holds=(".*",)),),
    typical_key=r"trainer/global_step|trainer\.(max_steps|max_epochs|devices)",
    selection=_selection,
    config=(ConfigFile(r"(.*/)?hparams\.yaml"),),
    world_size=("trainer.devices", "trainer.num_nodes"),
    lengths=(
        Length("step", ("trainer.max_steps",)),
        Length("epoch", ("trainer.max_epochs", "max_epochs"), interval="trainer.check_val_every_n_epoch"),
    ),
    checkpoints=(Checkpoints(r".*\.ckpt", locate=_locate),),
    summary=Summary(
        files="`version_N/`, `hparams.yaml`",
        score="a callback's `monitor`, if a config has it",
        end="`trainer.max_steps`, `max_epochs`",
        checkpoints="`epoch=E-step=S.ckpt`, also with several optimizers",
    ),
)
