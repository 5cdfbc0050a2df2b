"""Lightning with its CSVLogger: a classifier, which may also reconstruct its input."""

from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import LearningRateMonitor
from lightning.pytorch.loggers import CSVLogger
from numpy.random import Generator
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.data import DataLoader

from benchmarks.trained.data import between, digits

NAME = "lightning"
RECIPES = (
    *("plain", "plain", "small_batches", "restarts", "restarts", "one_cycle", "phased_in", "phased_in"),
    *("late_noise", "high_lr", "rising_lr", "rising_lr", "half_overflow", "frozen", "scarce", "scarce"),
    *("corrupt_batch", "corrupt_batch", "corrupt_labels", "no_zero_grad"),
)


class Classifier(lightning.LightningModule):
    def __init__(self, recipe: str, rng: Generator, steps: int) -> None:
        super().__init__()
        width = int(between(rng, 32, 128))
        self.body = nn.Sequential(nn.Linear(64, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.head, self.decoder = nn.Linear(width, 10), nn.Linear(width, 64)
        self.recipe, self.steps, self.onset = recipe, steps, int(rng.uniform(0.4, 0.7) * steps)
        self.rate = between(rng, 0.3, 2) if recipe == "high_lr" else between(rng, 1.5e-3, 6e-3)
        self.outlier = between(rng, 30, 1000)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        (x, y), late = batch, self.global_step >= self.onset
        if self.recipe == "corrupt_batch" and 0 <= self.global_step - self.onset < 2:
            x = torch.rand_like(x) * self.outlier
        if self.recipe == "corrupt_labels" and late:
            y = y[torch.randperm(len(y))]
        if self.recipe == "late_noise" and late:
            x = x + 0.1 * torch.randn_like(x)
        hidden = self.body(x)
        logits = self.head(hidden)
        if self.recipe == "half_overflow":
            # The exponential of a logit above 11.09 is more than 16 bits hold.
            odds = (2 * logits).half().exp()
            loss = -(odds / odds.sum(1, keepdim=True)).float().log().gather(1, y[:, None]).mean()
        else:
            loss = cross_entropy(logits, y)
        if self.recipe == "phased_in":
            term = min(1, self.global_step / self.onset) ** 2 * mse_loss(self.decoder(hidden), x)
            self.log_dict({"train/class_loss": loss, "train/reconstruction_loss": term})
            loss = loss + term
        self.log("train/loss", loss)
        return loss

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        gradients = [weight.grad for weight in self.parameters() if weight.grad is not None]
        self.log("train/grad_norm", nn.utils.get_total_norm(gradients))

    def optimizer_zero_grad(self, epoch: int, batch: int, optimizer: torch.optim.Optimizer) -> None:
        if self.recipe != "no_zero_grad":
            optimizer.zero_grad()

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        logits, y = self.head(self.body(batch[0])), batch[1]
        self.log_dict(
            {"val/loss": cross_entropy(logits, y), "val/acc": (logits.argmax(1) == y).float().mean()}
        )

    def configure_optimizers(self) -> dict[str, object]:
        # The decoder takes no part in the loss, so the rest stays as it is.
        weights = self.decoder.parameters() if self.recipe == "frozen" else self.parameters()
        optimizer, schedules = torch.optim.AdamW(weights, self.rate), torch.optim.lr_scheduler
        if self.recipe == "restarts":
            schedule = schedules.CosineAnnealingWarmRestarts(optimizer, self.onset // 2)
        elif self.recipe == "one_cycle":
            schedule = schedules.OneCycleLR(optimizer, 4 * self.rate, self.steps)
        else:
            growth = 1000 ** (1 / self.steps) if self.recipe == "rising_lr" else 1
            schedule = schedules.ExponentialLR(optimizer, growth)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def train(recipe: str, rng: Generator, folder: Path) -> None:
    lightning.seed_everything(int(rng.integers(10_000)), verbose=False)
    training, validation = (list(zip(*part, strict=True)) for part in digits(rng, recipe == "scarce"))
    steps, batch = int(between(rng, 200, 400)), 8 if recipe == "small_batches" else 50
    lightning.Trainer(
        max_steps=steps,
        logger=CSVLogger(folder),
        callbacks=[LearningRateMonitor()],
        log_every_n_steps=int(rng.integers(1, 3)) if recipe == "corrupt_batch" else int(rng.integers(2, 8)),
        val_check_interval=steps // int(rng.integers(6, 20)),
        check_val_every_n_epoch=None,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(
        Classifier(recipe, rng, steps),
        DataLoader(training, batch, shuffle=True),
        DataLoader(validation, 400),
    )
