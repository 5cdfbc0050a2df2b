import os
from datetime import UTC, datetime

import pytest

from runsift import limits
from runsift.formats import source
from runsift.formats.textlog import file
from tests.formats.helpers import faults, read, save

TIME = datetime(2025, 3, 4, 10, 20, 30, tzinfo=UTC).timestamp()
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in step\n    f()\nValueError: bad\n'
UNCAUGHT = TRACE.replace("in step", "in <module>")
RECORDS = {
    "[2025-03-04 10:20:30,000][src.a][INFO] - [rank: 1] Hi": (TIME, "INFO", 1, "src.a"),
    "[\x1b[36m2025-03-04 10:20:30,000\x1b[0m][\x1b[34ma\x1b[0m][\x1b[32mDEBUG\x1b[0m] - Hi": (
        TIME,
        "DEBUG",
        None,
        "a",
    ),
    "2025-03-04 10:20:30,000 - a.b - CRITICAL - Hi": (TIME, "CRITICAL", None, "a.b"),
    "2025-03-04 10:20:30,000 WARNING Hi": (TIME, "WARNING", None, None),
    "2025-03-04 10:20:30,000 [ERROR] Hi": (TIME, "ERROR", None, None),
    "2025-03-04T12:20:30+02:00 [rank 3] [WARN] Hi": (TIME, "WARNING", 3, None),
    "2025-03-04 10:20:30.000 | SUCCESS  | __main__:main:12 - Hi": (TIME, "INFO", None, "__main__:main:12"),
    "2025/03/04 10:20:30 - mmengine - INFO - Hi": (TIME, "INFO", None, "mmengine"),
    "03/04 10:20:30 - mmengine - WARNING - Hi": (TIME, "WARNING", None, "mmengine"),
    "03/04/2025 10:20:30 - INFO - __main__ - Hi": (TIME, "INFO", None, "__main__"),
    "[03/04 10:20:30] d2.engine INFO: Hi": (TIME, "INFO", None, "d2.engine"),
    "[INFO|trainer.py:12] 2025-03-04 10:20:30,000 >> Hi": (TIME, "INFO", None, "trainer.py:12"),
    "F0304 10:20:30.000000 1234 a.cc:12] Hi": (TIME, "CRITICAL", None, "a.cc:12"),
    "[rank2]:[E304 10:20:30.000000000 Group.cpp:6] Hi": (TIME, "ERROR", 2, "Group.cpp:6"),
    "2025-03-04 10:20:30.000000: W tf/a.cc:1] Hi": (TIME, "WARNING", None, "tf/a.cc:1"),
    "ERROR:root:Hi": (None, "ERROR", None, "root"),
    "wandb: WARNING Hi": (None, "WARNING", None, "wandb"),
    " 7: [2025-03-04 10:20:30] Hi": (TIME, "INFO", 7, None),
    "Hi": (None, "INFO", None, None),
}


@pytest.fixture
def events(parse):
    return lambda text: parse(text, "train.log").events.select("line", "level", "message").rows()


@pytest.mark.parametrize("line", RECORDS)
def test_forms_of_a_record(tmp_path, line):
    path = save(tmp_path, "train.log", line + "\r\n")
    os.utime(path, (TIME + 9e6, TIME + 9e6))
    assert read(path).events.drop("line").rows() == [(*RECORDS[line], "Hi")]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        (
            "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2025-03-04T10:20:30 DUE TO TIME LIMIT ***",
            "ERROR",
        ),
        ("[2025-03-04T10:20:30.000] error: *** JOB 1 ON n1 CANCELLED AT 2025-03-04T10:20:30 ***", "ERROR"),
        ("slurmstepd-n1: error: Detected 1 oom_kill event in StepId=1.batch.", "ERROR"),
        ("srun: error: n1: task 0: Out Of Memory", "ERROR"),
        ("[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)", "ERROR"),
        ("ncclSystemError: System call failed.", "ERROR"),
        ("job.sh: line 9:  4242 Killed                  python train.py", "ERROR"),
        ("torch.OutOfMemoryError: CUDA out of memory.", "ERROR"),
        ("/lib/a.py:12: UserWarning: few workers", "WARNING"),
        ("n1:10:11 [0] NCCL WARN Cuda failure", "WARNING"),
        ("TORCH_NCCL_ASYNC_ERROR_HANDLING=1", "INFO"),
        ("MeanSquaredError: 0.25", "INFO"),
        ("ERROR: 0.25", "INFO"),
        ("2025-03-04 10:20:30 epoch 3 rollout error: 0.5", "INFO"),
        ("2025-03-04 10:20:30 mean ERROR 0.5", "INFO"),
        ("2025-03-04 10:20:30 INFO retrying after ERROR in NCCL error handling", "INFO"),
    ],
)
def test_levels_of_lines(events, line, level):
    assert [event[1] for event in events(line + "\n")] == [level]


def test_a_logged_error_and_its_chained_traceback_are_one_event(events):
    chain = (
        f"{TRACE}\nDuring handling of the above exception, another exception occurred:\n\n{TRACE}More on it"
    )
    head = "[2025-03-04 10:20:30,000][a]"
    found = events(f"{head}[ERROR] - Failed\n{chain}\n{head}[INFO] - Output dir: x\n")
    assert found == [(1, "ERROR", f"Failed\n{chain}"), (14, "INFO", "Output dir: x")]


def test_a_bare_traceback_takes_neither_the_line_before_nor_the_one_after(events):
    found = events(f"2025-03-04 10:20:30 INFO Start\n{TRACE}{TRACE}Epoch 2\n")
    assert found == [
        (1, "INFO", "Start"),
        (2, "ERROR", TRACE.strip()),
        (6, "ERROR", TRACE.strip()),
        (10, "INFO", "Epoch 2"),
    ]


@pytest.mark.parametrize(
    ("text", "level"),
    [
        (f"WARNING:root:Retrying\n{TRACE}", "WARNING"),
        (f"WARNING:root:Unrelated\n{UNCAUGHT}", "ERROR"),
        (f"Exception ignored in: <function close>\n{TRACE}", "WARNING"),
        (f"Error executing job with overrides: []\n{TRACE}", "ERROR"),
        ("".join(f"E0304 10:20:30.0 1 api.py:8] {line}\n" for line in TRACE.splitlines()), "ERROR"),
    ],
)
def test_what_leads_into_a_traceback(events, text, level):
    ((_, found, message),) = events(text)
    assert found == level and message.endswith("\nValueError: bad")


@pytest.mark.parametrize("prefix", ["[rank{}]: ", "[default{}]:", "{}: "])
def test_interleaved_tracebacks_of_two_ranks(parse, prefix):
    text = "".join(f"{prefix.format(rank)}{line}\n" for line in TRACE.splitlines() for rank in (1, 0))
    found = parse(text, "slurm-1.err").events.select("line", "rank", "message").rows()
    assert found == [(1, 1, TRACE.strip()), (2, 0, TRACE.strip())]


@pytest.mark.parametrize("piece", [7, 2**20])
def test_only_the_last_state_of_a_bar_is_kept(events, monkeypatch, piece):
    monkeypatch.setattr(source, "PIECE_BYTES", piece)
    bars = [f"Epoch 0: {done}%|#  | {done}/100 [00:01<00:01, 5.0it/s]" for done in (10, 20, 30)]
    found = events("Start\n\r" + "\r".join(bars) + TRACE)
    assert found == [(1, "INFO", "Start"), (2, "INFO", bars[-1]), (2, "ERROR", TRACE.strip())]


def test_indented_lines_belong_to_the_message_above_but_one_space_is_no_indent(events):
    found = events("Model(\n  Linear()\n iteration 1\n iteration 2\n")
    assert [message for _, _, message in found] == ["Model(\n  Linear()", "iteration 1", "iteration 2"]


def test_a_long_log_keeps_its_ends_and_its_errors(parse, monkeypatch):
    monkeypatch.setattr(file, "KEPT_BYTES", 2000)
    steps = "".join(f"step {step}\n" for step in range(500))
    reading = parse(f"first\n{steps}{TRACE}{steps}last", "train.log")
    messages = reading.events["message"].to_list()
    assert (
        (messages[0], messages[-1]) == ("first", "last") and TRACE.strip() in messages and len(messages) < 25
    )
    assert [severity for _, severity in faults(reading)] == ["info"]


def test_an_endless_line_is_refused(parse, monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 2**15)
    monkeypatch.setattr(limits, "LINE_BYTES", 2**16)
    monkeypatch.setattr(limits, "RECORD_BYTES", 2**18)
    assert parse("a" * 2**17 + "\nnext\n", "train.log").events["line"].to_list() == [1, 2]
    reading = parse("first\n" + "a" * 2**20, "train.log")
    assert reading.events["message"].to_list() == ["first"] and faults(reading) == [(2, "error")]


def test_an_endless_traceback_keeps_its_exception(events):
    ((_, _, message),) = events(TRACE.replace("    f()\n", "    f()\n" * 20_000))
    assert len(message) < 33_000 and message.startswith("Traceback") and message.endswith("ValueError: bad")
