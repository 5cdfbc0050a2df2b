"""The demo's runs: the settings of each, and the fault that it has."""

from dataclasses import dataclass, field
from typing import Any

DEFAULTS: dict[str, Any] = {
    "task_name": "forecast",
    "seed": 1,
    "data.batch_size_per_device": 16,
    "data.mask_missing": True,
    "model.hidden": 16,
    "model.radius": 2,
    "optimizer.lr": 0.004,
    "optimizer.warmup_steps": 40,
    "optimizer.weight_decay": 0.0,
    "trainer.devices": 4,
    "trainer.log_every_n_steps": 5,
    "trainer.max_steps": 600,
    "trainer.val_check_interval": 50,
}


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    tag: str
    hours_ago: float
    overrides: dict[str, Any] = field(default_factory=dict)
    # The job is killed while it validates this step, and may then be resumed from the checkpoint before.
    killed_at: int | None = None
    resumed: bool = False


STORY = (
    *(
        Scenario(f"baseline_seed{seed}", "healthy", "baseline", 20 - seed / 10, {"seed": seed})
        for seed in (1, 2, 3)
    ),
    *(
        Scenario(
            f"wide_view_seed{seed}",
            "sees further upwind, and is truly better",
            "wide_view",
            17 - seed / 10,
            {"model.radius": 4, "seed": seed},
        )
        for seed in (1, 2, 3)
    ),
    Scenario(
        "unmasked", "a missing reading turns humidity NaN", "ablation", 14, {"data.mask_missing": False}
    ),
    Scenario(
        "high_lr",
        "diverges as its learning rate climbs",
        "lr_search",
        12,
        {"optimizer.lr": 2.0, "optimizer.warmup_steps": 600},
    ),
    Scenario(
        "weight_decay",
        "killed at step 300, resumed from step 250",
        "ablation",
        10,
        {"optimizer.weight_decay": 0.01},
        killed_at=300,
        resumed=True,
    ),
    Scenario(
        "big_model", "killed while validating, hours ago", "ablation", 8, {"model.hidden": 32}, killed_at=350
    ),
)
