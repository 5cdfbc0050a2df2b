"""Bytes to text. chardet names the encoding, and a byte that does not fit it becomes U+FFFD."""

import codecs
from collections.abc import Iterable, Iterator

# Among all the code pages that chardet knows, a word or two fit dozens equally well.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ASCII = bytes(range(128))
_SAMPLE_BYTES = 32


def decode(content: bytes) -> str:
    """A file's content, or the start of it, as text."""
    return "".join(decode_blocks([content]))


def decode_blocks(blocks: Iterable[bytes]) -> Iterator[str]:
    """The text of each consecutive block of one file. A last character that is cut in two is left out."""
    decoder = None
    for block in blocks:
        decoder = decoder or _decoder(block)
        yield decoder.decode(block) if decoder else block.decode("ascii")


def _decoder(block: bytes) -> codecs.IncrementalDecoder | None:
    """None while the file is plain ASCII, which leaves the encoding open and needs no import."""
    if block.isascii() and b"\0" not in block[:2]:
        return None
    import chardet

    # Shown only the place where ASCII ends, chardet is not misled by a damaged byte elsewhere.
    start = 0 if b"\0" in block[:2] else len(block) - len(block.lstrip(_ASCII))
    sample = block[max(start - _SAMPLE_BYTES, 0) : start + _SAMPLE_BYTES]
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    return codecs.getincrementaldecoder(found["encoding"] or "utf-8")("replace")
