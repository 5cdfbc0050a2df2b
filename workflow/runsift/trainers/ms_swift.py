"""ms-swift, which is built on the Hugging Face Trainer."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="ms_swift",
    title="ms-swift",
    signs=(Sign(r"logging\.jsonl", contains=r'"global_step(/max_steps)?"'),),
)
