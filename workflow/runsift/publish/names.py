"""Names that both services accept."""

import re

from runsift.digest import digest

LONGEST = 200


def safe_name(name: str) -> str:
    """The name itself where it is allowed; else a likeness, kept apart from others by a hash."""
    parts = re.sub(r"[^\w.\- /]", "_", name).split("/")
    # MLflow treats a key as a relative path.
    likeness = "/".join(re.sub(r"^\.\.|^\.$", "_", part) for part in parts if part)
    if likeness == name and 0 < len(name.encode()) <= LONGEST:
        return name
    return f"{likeness.encode()[: LONGEST - 7].decode(errors='ignore')}-{digest(name)[:6]}"
