"""The event-file and JSON-lines readers beside their peers: `python -m benchmarks.readers`.

Libraries are imported before the clock starts, and every peer's numbers are checked against ours.
"""

import argparse
import json
import math
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import numpy as np
import pandas as pd
import polars as pl
import tensorboard_data_server
from tbparse import SummaryReader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.data.proto import data_provider_pb2, data_provider_pb2_grpc

from runsift import formats
from runsift.formats.tfevents.records import checksum

KEYS = (
    *("train/loss", "train/accuracy", "train/grad_norm", "lr", "val/loss", "val/accuracy"),
    *("throughput", "weight_norm", "memory/allocated", "train/aux_loss"),
)
Curves = dict[str, tuple[np.ndarray, np.ndarray]]


class Row(NamedTuple):
    work: str
    peer: str
    seconds: float
    peer_seconds: float
    # The least `speedup` that meets the target.
    target: float

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.seconds


def write_events(path: Path, points: int) -> None:
    values = np.random.default_rng(0).lognormal(size=points)
    with path.open("wb") as file:
        for index in range(-1, points):
            event = Event(wall_time=1.7e9 + index / 100)
            if index < 0:
                event.file_version = "brain.Event:2"
            else:
                event.step = index // len(KEYS)
                event.summary.value.add(tag=KEYS[index % len(KEYS)], simple_value=values[index])
            payload = event.SerializeToString()
            length = struct.pack("<Q", len(payload))
            file.write(
                length + struct.pack("<I", checksum(length)) + payload + struct.pack("<I", checksum(payload))
            )


def write_json_lines(path: Path, points: int, nan: str) -> None:
    """One value in a hundred is NaN, spelt `nan`, and the last two keys appear half-way."""
    random = np.random.default_rng(0)
    rows = math.ceil(points / (len(KEYS) - 1))
    values = np.where(
        random.random((rows, len(KEYS))) < 0.01, np.nan, random.lognormal(size=(rows, len(KEYS)))
    )
    with path.open("w") as file:
        for step, row in enumerate(values):
            keys = KEYS if 2 * step >= rows - 1 else KEYS[:-2]
            line = json.dumps({"step": step, **dict(zip(keys, row.tolist(), strict=False))})
            file.write(line.replace("NaN", nan) + "\n")


def read_ours(path: Path) -> pl.DataFrame:
    return formats.read(path, formats.sniff(path) or "").points


def load_with_rust(folder: Path, points: int) -> tuple[float, Curves]:
    """The time from the server's start until it has loaded the folder, and what it then serves."""
    port_file = folder.parent / "port"
    port_file.unlink(missing_ok=True)
    command = [
        tensorboard_data_server.server_binary(),
        *(f"--logdir={folder}", "--host=127.0.0.1", "--port=0", f"--port-file={port_file}"),
        *(
            "--reload=once",
            "--samples-per-plugin=scalars=all",
            "--checksum",
            "--die-after-stdin",
            "--verbose",
        ),
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            if not any("Finished load cycle" in line for line in server.stderr):
                raise RuntimeError("TensorBoard's data server ended before it had loaded the file.")
            seconds = time.perf_counter() - start
            while not (port_file.exists() and port_file.read_text().endswith("\n")):
                time.sleep(0.01)
            options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
            with grpc.insecure_channel(f"127.0.0.1:{int(port_file.read_text())}", options) as channel:
                request = data_provider_pb2.ReadScalarsRequest()
                request.plugin_filter.plugin_name = "scalars"
                request.downsample.num_points = points
                reply = data_provider_pb2_grpc.TensorBoardDataProviderStub(channel).ReadScalars(
                    request, timeout=120
                )
        finally:
            server.terminate()
    return seconds, {
        tag.tag_name: (np.array(tag.data.step), np.array(tag.data.value)) for tag in reply.runs[0].tags
    }


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    best, result = math.inf, None
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def check(ours: pl.DataFrame, theirs: Curves) -> None:
    np.testing.assert_equal(sorted(theirs), sorted(ours["key"].unique()))
    for key, (steps, values) in theirs.items():
        own = ours.filter(key=key)
        np.testing.assert_array_equal(own["step"], steps)
        # By default pandas parses numbers a little inexactly.
        np.testing.assert_allclose(own["value"], values, rtol=1e-12)


def compare_events(scratch: Path, points: int, repeats: int) -> list[Row]:
    path = scratch / "events" / "events.out.tfevents.1700000000.host"
    path.parent.mkdir()
    write_events(path, points)
    seconds, ours = timed(lambda: read_ours(path), repeats)
    tbparse_seconds, table = timed(lambda: SummaryReader(str(path)).scalars, 1)
    check(
        ours, {tag: (rows["step"].to_numpy(), rows["value"].to_numpy()) for tag, rows in table.groupby("tag")}
    )
    loads = [load_with_rust(path.parent, points) for _ in range(repeats)]
    check(ours, loads[0][1])
    work = f"Event file, {len(ours):,} scalars"
    return [
        Row(work, "tbparse", seconds, tbparse_seconds, 20),
        Row(work, "TensorBoard's Rust loader", seconds, min(load[0] for load in loads), 0.5),
    ]


def compare_json_lines(scratch: Path, points: int, repeats: int, nan: str) -> Row:
    path = scratch / "metrics.jsonl"
    write_json_lines(path, points, nan)
    seconds, ours = timed(lambda: read_ours(path), repeats)
    pandas_seconds, table = timed(lambda: pd.read_json(path, lines=True), repeats)
    # pandas cannot tell NaN from a key that was not logged, so only the other values can be compared.
    finite = {key: table[["step", key]].dropna() for key in KEYS}
    check(
        ours.filter(pl.col("value").is_not_nan()),
        {key: (rows["step"].to_numpy(), rows[key].to_numpy()) for key, rows in finite.items()},
    )
    return Row(f"JSON lines, {len(ours):,} values, `{nan}`", "pandas.read_json", seconds, pandas_seconds, 2)


def measure(points: int = 1_000_000, repeats: int = 3) -> list[Row]:
    """Each time is the best of `repeats`, except that tbparse runs once."""
    with tempfile.TemporaryDirectory() as scratch:
        return compare_events(Path(scratch), points, repeats) + [
            compare_json_lines(Path(scratch), points, repeats, nan) for nan in ("NaN", '"nan"')
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1_000_000)
    rows = measure(parser.parse_args().points)
    print("| Work | runsift | Beside | Its time | Speed-up | Target |\n|" + " --- |" * 6)
    for row in rows:
        verdict = "met" if row.speedup >= row.target else "missed"
        print(
            f"| {row.work} | {row.seconds:.2f} s | {row.peer} | {row.peer_seconds:.2f} s"
            f" | {row.speedup:.2f}x | {row.target:g}x, {verdict} |"
        )


if __name__ == "__main__":
    main()
