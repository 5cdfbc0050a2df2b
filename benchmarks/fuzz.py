"""Coverage-guided fuzzing of the log readers; it needs `pip install atheris`.

    python -m benchmarks.fuzz FORMAT -max_total_time=60

Options after the format go to libFuzzer. No input may raise, hang or exhaust memory.
"""

import json
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import atheris
from tensorboard.compat.proto.event_pb2 import Event
from wandb.proto.wandb_internal_pb2 import Record

with atheris.instrument_imports(include=["runsift.formats"]):
    from runsift import formats
    from runsift.formats.readers import csv, huggingface, jsonl, mlflow, text  # noqa: F401
    from runsift.formats.tabular import delimited, flat_json  # noqa: F401
    from runsift.formats.textlog import file as text_file  # noqa: F401
    from runsift.formats.tfevents import bulk, records
    from runsift.formats.tfevents import file as event_file  # noqa: F401
    from runsift.formats.wandb_log import run  # noqa: F401

BETWEEN_RECORDS = b"|||"
ROWS = [
    {"step": 1, "epoch": 1, "loss": float("nan"), "stage": "train", "rank": 0, "time": "2025-01-01 10:00:00"},
    {"step": 2, "epoch": 2, "loss": 0.5, "num_samples": 4, "data_time": 1, "timestamp": 1.7e9, "a": {"b": 1}},
]
SCALARS = [
    {"tag": "epoch", "simple_value": 1},
    {
        "tag": "b",
        "tensor": {"dtype": 1, "float_val": [1]},
        "metadata": {"plugin_data": {"plugin_name": "scalars"}},
    },
    {"tag": "c", "tensor": {"dtype": 2, "tensor_content": bytes(8), "tensor_shape": {"dim": [{"size": 1}]}}},
]
ITEMS = [{"key": "_step", "value_json": "1"}, {"nested_key": ["a", "b"], "value_json": '{"c": NaN}'}]
EVENTS = [Event(wall_time=1, step=300, summary={"value": [value]}) for value in SCALARS]
RECORDS = [
    Record(run={"run_id": "a", "start_time": {"seconds": 1}, "config": {"update": ITEMS, "remove": ITEMS}}),
    Record(history={"item": ITEMS}),
    Record(stats={"item": ITEMS[:1], "timestamp": {"seconds": 1}}),
    Record(environment={"git": {"commit": "a"}, "gpu_nvidia": [{"memory_total": 1}], "slurm": {"a": "b"}}),
    Record(exit={"exit_code": 1, "runtime": 2}),
]
SEEDS = {
    "csv": [
        b'epoch,step,time,split,fold,rank,loss\n0,5,2025-01-01,val,1,0,"1,5"\n1,2,,,,,nan\nstep,a\n1,2e-05',
        b"global;global;A\nstep;samples;x\n1;2;0,5\n2;1.000;\n",
        b"iter\ttag\tvalue\n1\tloss\t3\n2\tloss\t2\n",
    ],
    "jsonl": ["".join(json.dumps(row) + "\n" for row in rows).encode() for rows in (ROWS, ROWS[:1] * 2)],
    "json": [
        json.dumps(document).encode() for document in (ROWS, {"loss": [3, 2, 1], "val": {"acc": {"1": 2}}})
    ],
    "huggingface": [json.dumps({"global_step": 2, "max_steps": 2, "log_history": ROWS}).encode()],
    "mlflow": [b"1700000000000 0.5 1\n1700000000001 nan 2 a b\n1700000000002 1"],
    "tensorboard": [BETWEEN_RECORDS.join(event.SerializeToString() for event in EVENTS * 2)],
    "wandb": [BETWEEN_RECORDS.join(record.SerializeToString() for record in RECORDS)],
    "text": [
        b"[2025-01-01 10:00:00,000][a][ERROR] - [rank: 0] x\nTraceback (most recent call last):\n  a\nE: b\n",
        b"[rank1]:[E304 10:20:30.0 a.cc:6] x\n03/04/25 10:20:30 PM - INFO - x\n\x1b[0m 1%|#| [1it/s]\r0: a",
        b"Epoch 1/3\n[1/2] loss: 2.5 (2.1)\nTest: [2/2] acc=0.5\nEpoch 2\n2/2 - 3s - loss: nan\n7 val 1.5\n",
    ],
}


def with_checksums(format: str, data: bytes) -> bytes:
    """Wraps the input in sound records, since a fuzzer would hardly ever get past a checksum."""
    framed = b":W&B\xe1\xbe\0" if format == "wandb" else b""
    for payload in data.split(BETWEEN_RECORDS):
        if format == "wandb":
            framed += struct.pack("<IHB", zlib.crc32(b"\1" + payload), len(payload), 1) + payload
        else:
            for part in (struct.pack("<Q", len(payload)), payload):
                framed += part + struct.pack("<I", records.checksum(part))
    return framed


def main() -> None:
    if len(sys.argv) < 2 or (format := sys.argv[1]) not in SEEDS:
        sys.exit(f"Name a format: {', '.join(SEEDS)}.")
    # Small inputs are to reach the fast paths too.
    bulk.FEWEST_ROWS = jsonl.FEWEST_FAST_LINES = 2
    scratch = Path(tempfile.mkdtemp(prefix="runsift-fuzz-"))
    path, seeds = scratch / "metrics" / "input", scratch / "seeds"
    for folder in (path.parent, seeds):
        folder.mkdir()
    for index, seed in enumerate(SEEDS[format]):
        (seeds / str(index)).write_bytes(seed)

    def try_input(data: bytes) -> None:
        for content in (
            (data, with_checksums(format, data)) if format in ("tensorboard", "wandb") else (data,)
        ):
            path.write_bytes(content)
            formats.sniff(path)
            reading = formats.read(path, format)
            assert not any(reading.points[name].has_nulls() for name in ("key", "step", "step_unit", "value"))
            assert not any(formats.READER_FAILED in problem.message for problem in reading.problems)
            json.dumps([reading.environment, reading.ending], allow_nan=False)

    options = ["-timeout=5", "-rss_limit_mb=1024", "-max_len=4096", f"-artifact_prefix={scratch}/"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[2:], str(seeds)], try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
