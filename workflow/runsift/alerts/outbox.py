"""Where digests go, and the news that each address has yet to receive."""

import os
import re
from dataclasses import dataclass, field

from runsift.alerts.news import News
from runsift.digest import digest


@dataclass
class Outbox:
    # Twelve bits of a hash: enough to tell a variable's addresses apart, too few to test a guess with.
    mark: str = ""
    waiting: list[News] = field(default_factory=list)

    def add(self, news: list[News]) -> None:
        self.waiting = list({(item.run, item.subject): item for item in self.waiting + news}.values())


def addresses_in(variable: str) -> list[str]:
    """Apprise's way of listing addresses: a comma or a space, then another scheme."""
    parts = re.split(r"[\s,]+(?=[A-Za-z][A-Za-z0-9+]*://)", os.environ.get(variable, ""))
    return list(dict.fromkeys(address for part in parts if (address := part.strip(", \t\r\n"))))


def assign(addresses: list[str], outboxes: list[Outbox]) -> list[Outbox]:
    """An outbox for each address. An address that was put right takes over the news of the wrong one."""
    marks = [digest(address)[:3] for address in addresses]
    spare = list(outboxes)
    kept: dict[int, Outbox] = {}
    for place, mark in enumerate(marks):
        if same := [outbox for outbox in spare if outbox.mark == mark]:
            kept[place] = same[0]
            spare.remove(same[0])
    # A variable that has never been set had one outbox for whatever addresses it would get.
    unclaimed = next((outbox.waiting for outbox in spare if not outbox.mark), [])
    return [
        kept.get(place) or Outbox(mark, list(spare.pop(0).waiting if spare else unclaimed))
        for place, mark in enumerate(marks)
    ]
