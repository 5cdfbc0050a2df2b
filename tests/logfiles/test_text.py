import pytest
from hypothesis import given
from hypothesis import strategies as st

from runsift.logfiles.delimited import sniff_dialects
from runsift.logfiles.text import decode, decode_blocks

TABLE = "step,größe\n" + "".join(f"{step},0.5\n" for step in range(20))
WIDE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", [*WIDE, "cp1252"])
@pytest.mark.parametrize("text", [TABLE, "name: größe\n", "unit: µ\n", "city: Orléans", "a: 5 °C – 7 €\n"])
def test_short_samples_in_every_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", WIDE)
def test_a_torn_last_character_is_left_out(encoding):
    assert decode(f"{TABLE}ö".encode(encoding)[:-1]) == TABLE


def test_a_bad_byte_costs_one_character():
    assert decode(TABLE.encode() + b"\xe9,1\n") == f"{TABLE}\ufffd,1\n"


@pytest.mark.parametrize("text", ["step,loss\n1,2\0\n2,3\n\n", "1/9\b\b\b\b\x1b[0m\n" * 4, "0\n" + "\0" * 98])
def test_control_characters_do_not_pass_for_utf_16(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_sign_of_the_encoding_may_come_late(encoding):
    blocks = [b"0.5\n" * 100_000, b"0.5\n" * 100_000 + "größe\n".encode(encoding)]
    assert "".join(decode_blocks(blocks)).endswith("0.5\ngröße\n")


@given(st.sampled_from(WIDE), st.integers(40, 200))
def test_blocks_may_end_within_a_character(encoding, size):
    content = (text := TABLE + "━雪😀\n" * 30).encode(encoding)
    assert "".join(decode_blocks(content[i : i + size] for i in range(0, len(content), size))) == text


@pytest.mark.parametrize(
    ("lines", "dialect"),
    [
        (["1,2", "3,4"], (",", False)),
        (["0,025", "0,5"], (";", True)),
        (["Run 7, again", "a;b", "0,5;1,25"], (";", True)),
        (["0.5 , 1.25"], (",", False)),
        (["0.5   1.25"], (" ", False)),
        (["step\tnote\tloss", "1\tgood, so far\t0.5"], ("\t", False)),
    ],
)
def test_the_separator(lines, dialect):
    assert sniff_dialects(lines)[0] == dialect
