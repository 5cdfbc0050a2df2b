"""The `name: value` and `name=value` fields in a sample's description."""

import re

# Names that say that a field or a column identifies the sample.
ID_NAME = (
    r"(?:(?:sample|example|doc|case|item|instance|question|problem|query|image|img|utt|utterance|row)[_ ]?)?"
    r"(?:id|idx|index)|uid|uuid|guid|qid|case|sample"
)
# Fields that say which process handled a sample, and so differ between world sizes.
PROCESS_FIELD = (
    r"(?i)\b((global_|local_)?rank|r/w|world(_size)?|worker(_id)?|device|gpu|pid)\s*[:=]\s*[^,;|\s]*"
)

# A time (12:30) and an address (s3://bucket) are values, not fields.
_PIECE = re.compile(
    r"""(?<!\w)["'](?P<json_name>\w[\w ./-]{0,99})["'] ?:"""
    r"""|(?P<quoted>(?<!\w)(?:"[^"]{0,500}"|'[^']{0,500}'))"""
    r"|(?<=[,;|] )(?P<long_name>[^\W\d]\w{0,30}(?: [^\W\d]\w{0,30}){1,2})(?=: ):"
    r"|(?<![\w./:\\-])(?P<name>[^\W\d][\w./-]{0,99})[ \t]{0,4}(?:=|:(?!//|\\))"
    r"|(?P<opening>[(\[{])|(?P<closing>[)\]}])|(?P<separator>[,;|\t\n])"
)


def parse_fields(description: str) -> dict[str, str]:
    """A value runs to the next `,` `;` `|` or field outside brackets and quotes. A name's first value counts.

    >>> parse_fields("storm, site: North Cape, t=tensor([1.0, 2.0]) member=3")
    {'site': 'North Cape', 't': 'tensor([1.0, 2.0])', 'member': '3'}
    """
    fields: dict[str, str] = {}
    name: str | None = None
    start = depth = 0

    def close(end: int) -> None:
        if name is not None:
            value = description[start:end].strip()
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            fields.setdefault(name, value[1:-1] if quoted else value)

    for piece in _PIECE.finditer(description):
        kind = piece.lastgroup or ""
        if kind == "opening":
            # Brackets before any field only enclose fields: Sample(id=3, site=a).
            depth += name is not None
        elif depth:
            depth -= kind == "closing"
        elif kind.endswith("name"):
            if name is None or piece.start() > start:
                close(piece.start())
                name, start = piece[kind], piece.end()
        elif kind != "quoted":
            close(piece.start())
            name = None
    close(len(description))
    return fields
