"""Checkpoints, batch shapes and images."""

import pytest
from PIL import Image

from tests.metadata.sample_run import SampleRun, png


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("checkpoints/step_0040.ckpt", ("checkpoints/step_0040.ckpt", 40, None)),
        ("checkpoints/step_120-v1.ckpt", ("checkpoints/step_120-v1.ckpt", 120, None)),
        ("last.ckpt", ("last.ckpt", None, None)),
        ("epoch=3-step=400.ckpt", ("epoch=3-step=400.ckpt", 400, 3)),
        ("epoch_007.ckpt", ("epoch_007.ckpt", None, 7)),
        ("epoch=2-loss_step=0.31.ckpt", ("epoch=2-loss_step=0.31.ckpt", None, 2)),
        ("epoch=2-loss_step=3-step=90.ckpt", ("epoch=2-loss_step=3-step=90.ckpt", 90, 2)),
        ("epoch=2-val/loss=0.3.ckpt", ("epoch=2-val/loss=0.3.ckpt", None, 2)),
        ("checkpoint-500/model.safetensors checkpoint-500/optimizer.pt", ("checkpoint-500", 500, None)),
        ("checkpoint-500/pytorch_model.bin", ("checkpoint-500", 500, None)),
        (
            "c/step_8.ckpt/__0_0.distcp c/step_8.ckpt/checkpoint/mp_rank_00_model_states.pt",
            ("c/step_8.ckpt", 8, None),
        ),
        ("iter_0001000/mp_rank_00/model_optim_rng.pt", ("iter_0001000", 1000, None)),
        ("weights/best.pt", ("weights/best.pt", None, None)),
        ("iter_8000.pth", ("iter_8000.pth", 8000, None)),
        ("model_5000_steps.pt", ("model_5000_steps.pt", 5000, None)),
        ("step_10k.pt", ("step_10k.pt", None, None)),
        (
            "m-00001-of-00002.safetensors m-00002-of-00002.safetensors",
            ("m-00001-of-00002.safetensors", None, None),
        ),
        (
            "checkpoint-5/trainer_state.json checkpoint-5/training_args.bin checkpoint-5/rng_state_0.pth",
            None,
        ),
        ("predictions_step_100.pt optimizer.pt data.bin viz/step_1/x.pt", None),
    ],
)
def test_checkpoint_names(tmp_path, files, expected):
    run = SampleRun(tmp_path).write(dict.fromkeys(files.split(), "")).update()
    assert run.rows("checkpoint_files", "path", "step", "epoch") == ([expected] if expected else [])


def test_links_and_deleted_checkpoints(tmp_path):
    run = SampleRun(tmp_path).write({"step_1.ckpt": "", "step_2.ckpt": ""})
    (run.folder / "last.ckpt").symlink_to("step_2.ckpt")
    run.update()
    (run.folder / "step_1.ckpt").unlink()
    assert run.update().rows("checkpoint_files", "path", "step", "exists", "link_to") == [
        ("step_1.ckpt", 1, False, None),
        ("last.ckpt", 2, True, "step_2.ckpt"),
        ("step_2.ckpt", 2, True, None),
    ]


BATCHES = """\
-----begin Train Dataset # 0 - sea ice -
Batch 0 -----
├── description
│   └── 0: wave (1, 2) tall
├── data
│   ├── x: Tensor torch.Size([8,
│   │   100]) torch.bfloat16 range=0:1 cpu
│   └── scale: Tensor torch.Size([]) torch.float32
└── label: ndarray (8,) int64

-----begin Train Dataset # 1 - land - Batch 1 -----
`-- label: Tensor torch.Size([4]) torch.bool
-----begin Train Dataset # 0 - sea ice - Batch 2 -----
└── label: ndarray (3,) int64
-----begin Train Dataset # 2 - air - Batch 3 -----
└── label: Tensor torch.Size([4]) torch.flo"""


def test_batch_shapes(tmp_path):
    files = {"batch_info/train/rank_0.txt": "", "batch_info/train/rank_1.txt": BATCHES}
    assert SampleRun(tmp_path).write(files).update().rows(
        "batch_shapes", "dataset", "field", "shape", "dtype"
    ) == [
        ("sea ice", "data.x", [8, 100], "bfloat16"),
        ("sea ice", "data.scale", [], "float32"),
        ("sea ice", "label", [8], "int64"),
        ("land", "label", [4], "bool"),
    ]


def test_images_are_indexed_and_shrunk(tmp_path):
    files = {
        "viz_a/valid/step_040/sea/2_rank10.png": png((0, 0, 0, 0), (1440, 200), "RGBA"),
        "viz/map.PNG": png(),
    }
    run = SampleRun(tmp_path).write(files | {"other/x.png": png()}).update()
    assert run.rows("images", "kind", "split", "dataset", "step", "batch", "rank") == [
        ("viz", None, None, None, None, None),
        ("viz_a", "valid", "sea", 40, 2, 10),
    ]
    with Image.open(run.store.folder / run.rows("images", "thumbnail")[1][0]) as thumbnail:
        assert thumbnail.size == (720, 100)
        assert min(thumbnail.getpixel((5, 5))) > 250


def test_thumbnails_are_few_and_span_the_run(tmp_path):
    files = {
        f"viz/valid/step_{s}/a/0_rank{r}.png": png((9 * s, 99 * r, 0)) for s in range(20) for r in (0, 1)
    }
    run = SampleRun(tmp_path).write(files).update(thumbnails=6)
    rows = run.rows("images", "step", "rank", "thumbnail")
    assert len(rows) == 40
    assert [(step, rank) for step, rank, thumbnail in rows if thumbnail] == [
        (s, 0) for s in (0, 4, 8, 12, 16, 19)
    ]
    assert len(run.update(thumbnails=2).stored()["thumbnails"]) == 2
    assert len(run.purge().update(thumbnails=0).stored()["thumbnails"]) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole"),
        (png(size=(400, 400))[:200], "not a whole"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a whole"),
        (png(0, (6000, 6000), "1"), "megapixels"),
    ],
    ids=["empty", "cut", "postscript", "bomb"],
)
def test_a_bad_image_is_reported_until_mended(tmp_path, content, cause):
    run = SampleRun(tmp_path).write({"viz/a.png": content}).update().update()
    assert run.rows("images", "thumbnail") == [(None,)]
    assert cause in run.problems[0]["message"]
    assert run.write({"viz/a.png": png()}).update().problems == []
