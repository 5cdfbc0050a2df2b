model: mlp
epochs: 6
eval_metric: top1
cooldown_epochs: 0
