default_hooks = dict(
    checkpoint=dict(interval=1, save_best='auto', type='CheckpointHook'))
model = dict(type='Net')
optim_wrapper = dict(optimizer=dict(lr=0.01, type='Adam'))
randomness = dict(seed=3)
train_cfg = dict(by_epoch=True, max_epochs=5)
train_dataloader = dict(
    batch_size=8,
    collate_fn=dict(type='default_collate'),
    dataset=dict(start=0, type='rows'),
    sampler=dict(type='DefaultSampler'))
val_cfg = dict()
val_dataloader = dict(
    batch_size=8,
    collate_fn=dict(type='default_collate'),
    dataset=dict(start=32, type='rows'),
    sampler=dict(type='DefaultSampler'))
val_evaluator = dict(type='Top1')
visualizer = dict(
    type='Visualizer', vis_backends=[
        dict(type='LocalVisBackend'),
    ])
work_dir = 'work'
