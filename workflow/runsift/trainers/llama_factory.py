"""LLaMA-Factory, which is built on the Hugging Face Trainer."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="llama_factory",
    title="LLaMA-Factory",
    signs=(Sign(r"trainer_log\.jsonl", contains='"current_steps"'),),
)
