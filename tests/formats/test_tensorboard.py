import math
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.plugins.histogram.summary_v2 import histogram_pb
from tensorboard.summary import Writer
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto

from runsift import formats, limits
from runsift.formats import source
from runsift.formats.tfevents import bulk, file
from tests.formats.helpers import curves, event_record, faults, read, save

NAME = "events.out.tfevents.1.host"


def scalar(step, values, encoding="simple", plugin=None):
    event = Event(wall_time=1.7e9 + step % 1000, step=step)
    for tag, number in values.items():
        value = event.summary.value.add(tag=tag)
        if encoding == "simple":
            value.simple_value = number
        elif encoding == "content":
            value.tensor.dtype, value.tensor.tensor_content = 1, np.float32(number).tobytes()
        else:
            value.tensor.CopyFrom(make_tensor_proto(np.array(number, encoding)))
        if plugin:
            value.metadata.plugin_data.plugin_name = plugin
    return event


def records(*events):
    return [event_record(event.SerializeToString()) for event in events]


LOSSES = records(*(scalar(step, {"loss": step / 2}) for step in range(1, 101)))


def test_files_of_the_real_writers(tmp_path):
    writer = Writer(str(tmp_path / "tensors"))
    for step, value in enumerate([0.5, math.nan, math.inf]):
        writer.add_scalar("train/loss é", value, step, wall_time=1.7e9 + step)
    writer.close()
    reading = read(next((tmp_path / "tensors").iterdir()))
    assert curves(reading) == {"train/loss é": [(0, "0.5"), (1, "nan"), (2, "inf")]}
    assert reading.points["wall_time"][2] == 1.7e9 + 2

    writer = EventFileWriter(str(tmp_path / "simple"))
    writer.add_event(scalar(7, {"loss": 2, "acc": 0}))
    writer.add_event(Event(step=7, summary=histogram_pb("weights", [1.0, 2.0])))
    writer.add_event(Event(wall_time=5, step=3, session_log=SessionLog(status=SessionLog.START)))
    writer.add_event(scalar(3, {"loss": 1}))
    writer.close()
    reading = read(next((tmp_path / "simple").iterdir()).rename(tmp_path / "renamed"))
    assert curves(reading) == {"loss": [(7, "2"), (3, "1")], "acc": [(7, "0")]}
    assert reading.restarts == [(2, 3, 5)] and not reading.problems


@pytest.mark.parametrize("encoding", ["content", "float32", "float64", "float16", "int32", "int64"])
def test_tensors_whose_plugin_is_named_only_once(parse, encoding):
    events = [scalar(0, {"loss": -3}, encoding, "scalars"), scalar(0, {"other": 1}, encoding, "hparams")]
    events += [scalar(1, {"loss": 2}, encoding), scalar(1, {"other": 1}, encoding)]
    assert curves(parse(b"".join(records(*events)), NAME)) == {"loss": [(0, "-3"), (1, "2")]}


def test_the_epoch_tag_is_a_series_and_an_axis(parse):
    events = [scalar(4, {"lr": 1}), scalar(9, {"loss": 1}), scalar(9, {"epoch": 2})]
    points = parse(b"".join(records(*events)), NAME).points
    assert points.select("key", "epoch").rows() == [("lr", None), ("loss", 2), ("epoch", 2)]


def test_a_cut_file_gives_its_whole_records(parse):
    assert parse(b"", NAME).points.is_empty()
    for kept in (1, 11, 12, 13, len(LOSSES[-1]) - 1):
        reading = parse(b"".join(LOSSES[:-1]) + LOSSES[-1][:kept], NAME)
        assert len(reading.points) == 99 and faults(reading) == [(None, "info")]


@pytest.mark.parametrize("index", [0, 50])
def test_a_flipped_bit_anywhere_in_a_record_costs_that_record_alone(parse, index):
    for position in range(len(LOSSES[index])):
        damaged = bytearray(LOSSES[index])
        damaged[position] ^= 4
        reading = parse(b"".join([*LOSSES[:index], damaged, *LOSSES[index + 1 :]]), NAME)
        assert reading.points["step"].to_list() == [step for step in range(1, 101) if step != index + 1]
        assert [f"byte {index * len(damaged)} " in problem.message for problem in reading.problems] == [True]


@pytest.mark.parametrize("gap", [LOSSES[0][:20], bytes(5000), event_record(b"\xff\xff")])
def test_records_after_a_torn_one_a_hole_or_nonsense(parse, monkeypatch, gap):
    monkeypatch.setattr(source, "PIECE_BYTES", 1000)
    reading = parse(b"".join([*LOSSES[:50], gap, *LOSSES[50:]]), NAME)
    assert len(reading.points) == 100 and faults(reading) == [(None, "warning")]


@pytest.mark.parametrize(("limit", "problems"), [(2**20, 0), (2000, 1)])
def test_a_large_record_is_passed_over(parse, monkeypatch, limit, problems):
    monkeypatch.setattr(source, "PIECE_BYTES", 1000)
    monkeypatch.setattr(limits, "RECORD_BYTES", limit)
    reading = parse(b"".join([*LOSSES[:50], *records(Event(graph_def=bytes(9000))), *LOSSES[50:]]), NAME)
    assert (len(reading.points), len(reading.problems)) == (100, problems)


def test_the_fast_path_takes_ordinary_records():
    end, frames, left = bulk.decode_bulk(b"".join(LOSSES))
    assert (end, sum(map(len, frames)), left) == (100 * len(LOSSES[0]), 100, [])


EVENTS = st.builds(
    scalar,
    st.sampled_from([0, 1, 5, 127, 128, 300, -1, -2, 2**62]),
    st.dictionaries(
        st.sampled_from(["a", "b", "é", "long/name/a", "long/name/b"]), st.floats(width=32), max_size=2
    ),
    st.sampled_from(["simple", "simple", "content", "float32", "float64"]),
    st.sampled_from([None, None, None, "scalars", "another"]),
)


@settings(max_examples=60)
@given(events=st.lists(EVENTS, min_size=8, max_size=30), flip=st.none() | st.integers(0, 10**4))
def test_the_fast_path_equals_the_plain_one(scratch, events, flip):
    data = bytearray(b"".join(records(*events)) * 2)
    if flip is not None:
        data[flip % len(data)] ^= 1
    path = save(scratch, NAME, data)
    with patch.object(bulk, "FEWEST_ROWS", 2):
        fast = formats.read(path, "tensorboard")
    with patch.object(file, "decode_bulk", lambda data: None):
        plain = formats.read(path, "tensorboard")
    assert repr(fast.points.rows()) == repr(plain.points.rows()) and fast.problems == plain.problems


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_unsigned_tensors(parse, bits):
    event = Event(wall_time=1.7e9, step=1)
    listed = TensorProto(dtype=f"DT_UINT{bits}")
    packed = TensorProto(dtype=listed.dtype, tensor_content=b"\xff" * (bits // 8))
    getattr(listed, "int_val" if bits < 32 else f"uint{bits}_val").append(2**bits - 1)
    for tag, tensor in (("listed", listed), ("packed", packed)):
        event.summary.value.add(tag=tag, tensor=tensor)
    points = parse(event_record(event.SerializeToString()), NAME).points
    assert points["value"].to_list() == [float(2**bits - 1)] * 2
