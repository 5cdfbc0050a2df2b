"""Tables that set runs and checkpoints against each other."""

from runsift.store.schemas.columns import Columns

TABLES: dict[str, Columns] = {}
GATHERED: tuple[str, ...] = ()
