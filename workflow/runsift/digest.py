"""Short, stable fingerprints of plain data."""

import hashlib
import json


def digest(*parts: object) -> str:
    """The same for equal JSON-like data in any process."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
