import json
import re
from pathlib import Path

import pytest

from runsift.problems import UsageError
from runsift.settings import Settings, load, reference


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"baselin": "a"}, "baselin: there is no such setting. Did you mean `baseline`?"),
        ({"Logs": "a"}, "Did you mean `logs`?"),
        ({"log_file": {"kep": 1}}, "log_file.kep: there is no such setting. Did you mean `keep`?"),
        ({"max_mb": 1}, "Did you mean `max_mb` under `log_file:`?"),
        ({"log_file": {"keep": 0}}, "log_file.keep: Input should be greater than or equal to 1"),
        ({"strict": "perhaps"}, "strict: Input should be a valid boolean"),
    ],
)
def test_a_bad_setting_is_named(config, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load.load(config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_keeps_names_that_look_like_numbers(tmp_path, encoding):
    text = "logs: 2025-07-12\r\n\r\nbaseline: 007\r\nlog_file:\r\n  max_mb: 1e1\r\nshards:\r\n"
    (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
    settings = load.load(load.read_file(tmp_path / "c.yaml"))
    assert (settings.logs, settings.baseline, settings.log_file.max_mb) == (["2025-07-12"], "007", 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2\n", "again on line 2"),
        ("- a\n", "key: value"),
        ("x: 1\nurl: 'hunter2\n", "not valid YAML"),
    ],
)
def test_a_broken_file_is_named_but_not_quoted(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=rf"c\.yaml.*{cause}") as error:
        load.read_file(tmp_path / "c.yaml")
    assert "hunter2" not in str(error.value)


def test_a_channel_may_be_called_no(tmp_path):
    (tmp_path / "c.yaml").write_text("strict: yes\nshards: {channels: [{metric: m, names: [NO, on, 010]}]}")
    settings = load.load(load.read_file(tmp_path / "c.yaml"))
    assert (settings.strict, settings.shards.channels[0].names) == (True, ["NO", "on", "010"])


def test_json_keeps_every_character(tmp_path):
    config = {"logs": ["\U0001f600 \U00020bb7", "caf\udce9"]}
    (tmp_path / "c.json").write_text(json.dumps(config))
    assert load.read_file(tmp_path / "c.json") == config


def test_a_dotted_key_on_the_command_line_is_nested():
    assert load.load(load.read_words(["log_file.keep=2"])).log_file.keep == 2


def test_names_on_the_command_line_stay_as_typed():
    words = ["logs=[a, 01]", "results={x}: y #z", "baseline=2025_07_12", "log_file={keep: 2}"]
    settings = load.load(load.read_words(words))
    assert (settings.logs, settings.results, settings.baseline) == (["a", "01"], "{x}: y #z", "2025_07_12")
    assert settings.log_file.keep == 2


@pytest.mark.parametrize("uncommented", [False, True])
def test_the_commented_config_holds_the_defaults(tmp_path, uncommented):
    text = reference.commented_config([])
    (tmp_path / "c.yaml").write_text(re.sub(r"(?m)^( *)# (\w+:)", r"\1\2", text) if uncommented else text)
    assert load.load(load.read_file(tmp_path / "c.yaml")).model_dump() == Settings().model_dump()


def test_the_settings_page_is_current():
    assert (Path(__file__).parents[2] / "docs/settings.md").read_text() == reference.page(), "run `make docs`"
