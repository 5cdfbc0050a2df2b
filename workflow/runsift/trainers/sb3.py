"""Stable-Baselines3."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="sb3",
    title="Stable-Baselines3",
    signs=(
        Sign(r".*monitor\.csv|evaluations\.npz"),
        Sign(r"progress\.(csv|json)", contains="time/total_timesteps"),
        Sign(r".*tfevents.*", contains="rollout/ep_rew_mean|time/fps"),
    ),
)
