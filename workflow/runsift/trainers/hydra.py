"""Hydra, which gives each job a folder, and the per-rank shards that its Lightning template writes."""

from runsift.trainers.trainer import Boundary, ConfigFile, Sign, Summary, Trainer

_PARTS = r"metric|batch_info|viz.*|checkpoints|\.hydra|wandb|csv|tensorboard"


TRAINER = Trainer(
    name="hydra",
    title="Hydra",
    signs=(Sign(r"\.hydra/(config|hydra|overrides)\.yaml"), Sign(r"config_tree\.log")),
    boundaries=(
        Boundary("job", holds=(r"\.hydra",), parts=_PARTS),
        Boundary(
            "job",
            holds=(r"metric/.*/(?i:step_\d+)",),
            parts=_PARTS,
            reason="it holds shards in metric/<split>/step_<N>",
        ),
    ),
    config=(ConfigFile(r"\.hydra/config\.yaml"), ConfigFile(r"config_tree\.log", "rich_tree")),
    summary=Summary(
        files="`.hydra/`, `config_tree.log`, [shards](shards.md)", end="`Output dir:` in the log"
    ),
)
