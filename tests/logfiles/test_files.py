import psutil

from runsift.logfiles.files import read_listed


def test_each_listed_file_gives_its_content_or_its_error_and_none_stays_open(tmp_path):
    expected = [b"%d\n" % number for number in range(150)]
    for number, content in enumerate(expected):
        (tmp_path / str(number)).write_bytes(content)
    listed = [(str(tmp_path / str(number)), len(content)) for number, content in enumerate(expected)]
    (tmp_path / "3").unlink()
    (tmp_path / "70").unlink()
    (tmp_path / "70").mkdir()
    (tmp_path / "71").write_bytes(b"71\nand more\n")
    (tmp_path / "72").write_bytes(b"")
    expected[3], expected[70:73] = FileNotFoundError, [IsADirectoryError, b"71\nand more\n", b""]

    before = psutil.Process().num_fds()
    found = read_listed(listed, 100)
    assert [each if isinstance(each, bytes) else type(each) for each in found] == expected
    assert psutil.Process().num_fds() <= before
