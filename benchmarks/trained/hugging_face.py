"""The Hugging Face Trainer: a tiny GPT-2 on the characters of Python's own help texts."""

from pathlib import Path
from pydoc_data.topics import topics

import torch
from numpy.random import Generator
from transformers import GPT2Config, GPT2LMHeadModel, PrinterCallback, Trainer, TrainingArguments, set_seed

from benchmarks.trained.data import between

NAME = "huggingface"
RECIPES = (
    *("linear", "linear", "cosine", "constant", "cosine_with_restarts", "low_lr"),
    *("high_lr", "high_lr", "half_precision", "frozen", "scarce", "corrupt_data"),
)
LENGTH, BATCH = 24, 8


def train(recipe: str, rng: Generator, folder: Path) -> None:
    seed, steps = int(rng.integers(10_000)), int(between(rng, 120, 220))
    set_seed(seed)
    text = torch.tensor(list(" ".join(" ".join(topics.values()).split()).encode("ascii", "ignore")))
    lines = text[: len(text) // LENGTH * LENGTH].view(-1, LENGTH)
    lines = lines[torch.randperm(len(lines))]
    training = lines[48 : 48 + (24 if recipe == "scarce" else steps * BATCH)]
    if recipe == "corrupt_data":
        rest = training[int(rng.uniform(0.5, 0.8) * len(training)) :]
        rest[:] = torch.randint_like(rest, 128)
    size = {"n_embd": int(rng.choice([24, 32, 48])), "n_layer": 1, "n_head": 2, "n_positions": LENGTH}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=128, bos_token_id=0, eos_token_id=0, **size))
    if recipe == "half_precision":
        # Adam's epsilon is zero in 16 bits.
        model.half()
    rates = {"high_lr": (1, 10), "low_lr": (2e-4, 5e-4), "frozen": (1e-10, 1e-9)}
    arguments = TrainingArguments(
        str(folder),
        max_steps=steps,
        learning_rate=between(rng, *rates.get(recipe, (3e-3, 1e-2))),
        lr_scheduler_type=recipe if recipe.startswith("co") and recipe != "corrupt_data" else "linear",
        lr_scheduler_kwargs={"num_cycles": 3} if recipe == "cosine_with_restarts" else {},
        warmup_steps=steps // 2 if recipe == "high_lr" else steps // 20,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=48,
        train_sampling_strategy="sequential",
        logging_steps=int(rng.integers(1, 7)),
        eval_strategy="steps",
        eval_steps=steps // int(rng.integers(5, 14)),
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        use_cpu=True,
        seed=seed,
    )
    training, validation = ([{"input_ids": x, "labels": x} for x in part] for part in (training, lines[:48]))
    trainer = Trainer(model, arguments, train_dataset=training, eval_dataset=validation)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    trainer.save_state()
