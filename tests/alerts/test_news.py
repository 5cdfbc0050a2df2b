import pytest

from runsift.alerts.news import gather
from runsift.settings.alerts import AlertSettings
from runsift.store.layout import Layout
from tests.alerts.tables import DAY, NOW, finding, run, write


@pytest.fixture
def look(tmp_path):
    known = {}

    def look(runs, findings=(), since=NOW, **options):
        layout = write(Layout(tmp_path), runs, findings)
        return [item.text for item in gather(layout, known, since, AlertSettings(**options))]

    return look


@pytest.mark.parametrize(
    ("status", "text"),
    [
        ("crashed", "crashed"),
        ("stalled", "stalled"),
        ("early_stopped", "stopped early"),
        ("finished", "finished"),
    ],
)
def test_an_ending_is_announced_once(look, status, text):
    assert look([run("a")]) == []
    assert look([run("a", status, cause="why")]) == [f"{text} at step 100: why"]
    assert look([run("a", status, cause="why")]) == []


def test_statuses_that_were_not_asked_for_are_quiet(look):
    runs = [run("a", "finished"), run("b", "inactive"), run("c", "crashed")]
    assert look(runs, statuses="crashed") == ["crashed at step 100"]


def test_the_error_that_ended_a_run_is_told_once(look):
    errors = [
        finding("a", "error", "log_event-crash-1", "The run ended on KeyError: 'u' (line 4)."),
        finding("a", "error", "log_event-other", "Disk full"),
    ]
    crashed = [run("a", "crashed", cause="Exception: KeyError: 'u'")]
    assert look(crashed, errors) == ["crashed at step 100: Exception: KeyError: 'u'", "error: Disk full"]
    assert look(crashed, errors) == []


def test_a_second_crash_is_news_even_if_no_build_saw_the_run_resume(look):
    look([run("a", "crashed")])
    assert look([run("a", "crashed", starts=2)]) == ["crashed again at step 100"]


def test_files_that_arrive_after_a_crash_are_not_a_second_crash(look):
    look([run("a", "crashed", age=60)])
    assert look([run("a", "crashed", last_step=102)]) == []


def test_a_second_stall_needs_progress_in_between(look):
    look([run("a", "stalled")])
    look([run("a")])
    assert look([run("a", "stalled")]) == []
    assert look([run("a", "stalled", last_step=200)]) == ["stalled again at step 200"]


def test_a_finding_is_news_when_it_is_severe_enough_and_when_it_worsens(look):
    seen = [
        look([run("a")], [finding("a", level, message="m")])
        for level in ("warning", "error", "error", "critical", "error", "critical")
    ]
    assert seen == [[], ["error: m"], [], ["now critical: m"], [], []]


def test_a_finding_or_run_that_comes_back_is_not_repeated(look):
    assert look([run("a")], [finding("a")])
    look([run("a")])
    look([])
    assert look([run("a")], [finding("a")]) == []


def test_trouble_that_a_restart_cured_is_news_when_it_returns(look):
    look([run("a")], [finding("a")])
    assert look([run("a", starts=2)], [finding("a")]) == []
    look([run("a", starts=2)])
    assert look([run("a", starts=2)], [finding("a", message="back")]) == ["critical: back"]


def test_a_log_that_was_rotated_away_is_not_a_new_start(look):
    look([run("a", "crashed", starts=3)])
    assert look([run("a", "crashed", starts=1)]) == []
    assert look([run("a", "crashed", starts=2)]) == ["crashed again at step 100"]


def test_an_archive_is_one_line_and_what_is_broken_now_is_told(look):
    archive = [run(f"old{n}", "crashed" if n < 30 else "finished", age=90 * DAY) for n in range(100)]
    runs = [*archive, run("live"), run("tonight", "crashed", age=3600)]
    findings = [finding("old50"), finding("live", message="now")]
    assert look(runs, findings) == [
        "critical: now",
        "crashed at step 100",
        "Older runs with trouble, listed only on the page: 31",
    ]
    assert look(runs, findings) == []
    assert look([*runs, run("added", "finished", age=400 * DAY)], findings) == []


def test_a_new_detector_does_not_wake_the_archive_but_a_resumed_run_speaks(look):
    look([run("a", "finished", age=90 * DAY)])
    assert look([run("a", "finished", age=90 * DAY)], [finding("a")]) == []
    assert look([run("a", "crashed", starts=2)], [finding("a")]) == ["crashed at step 100"]


def test_what_happened_while_no_build_ran_is_news(look):
    assert look([run("a", "crashed", age=6 * DAY)], since=NOW - 7 * DAY) == ["crashed at step 100"]


def test_logs_that_are_copied_in_late_count_for_a_known_run(look):
    look([run("a", "inactive", age=9 * DAY)])
    assert look([run("a", "inactive", age=8 * DAY, last_step=200)], [finding("a")])


def test_a_crash_comes_with_the_warnings_before_it(look):
    rose = [finding("a", "warning", "divergence", "loss rose")]
    assert look([run("a")], rose) == []
    assert look([run("a", "crashed")], rose) == ["crashed at step 100", "warning: loss rose"]
    assert look([run("a", "crashed")], rose) == []
