"""DeiT and the scripts that grew from it, such as MAE and DETR."""

from runsift.trainers.trainer import Checkpoints, Curves, Length, Sign, Summary, Trainer

TRAINER = Trainer(
    name="deit",
    title="DeiT, MAE, DETR",
    signs=(
        Sign(
            r"(?!rank_|description_).*\.(txt|log|jsonl?)",
            contains=r'\{"train_(lr|loss": [^\n]*"test_\w+)": [^\n]*"epoch": ',
        ),
    ),
    curves=(Curves(r"test_.*", split="valid"), Curves("n_parameters", "neutral")),
    score=("test_acc1",),
    lengths=(Length("epoch", ("epochs",)),),
    checkpoints=(
        Checkpoints(r"(.*/)?checkpoint-?(?P<epoch>\d+)\.pth"),
        Checkpoints(r"(.*/)?(best_checkpoint|checkpoint-best)\.pth", holds="best"),
        Checkpoints(r"(.*/)?checkpoint\.pth", holds="last"),
    ),
    summary=Summary(
        files="`log.txt` of JSON lines",
        score="`test_acc1`; `test_*` is validation",
        end="`epochs`, if a config has it",
        checkpoints="`checkpoint-N.pth`, `checkpointNNNN.pth`, `best_checkpoint.pth`, `checkpoint.pth`",
    ),
)
