"""One digest a build, for people who are not looking at the page."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from runsift.alerts.courier import deliver
from runsift.alerts.message import compose
from runsift.alerts.news import Announced, News, gather
from runsift.alerts.outbox import Outbox, addresses_in, assign
from runsift.settings import Settings
from runsift.store.layout import Layout

log = logging.getLogger("runsift")


@dataclass
class AlertState:
    """What `alerts.json` holds: when alerts last looked, what was announced, and what is still to send."""

    looked: float = field(default_factory=time.time)
    runs: dict[str, Announced] = field(default_factory=dict)
    outboxes: dict[str, list[Outbox]] = field(default_factory=dict)


_STATE = TypeAdapter(AlertState)


def send(layout: Layout, settings: Settings) -> bool:
    """Announce what is new. True when nothing is left undelivered."""
    if not settings.alerts.enabled:
        return True
    record = _load(layout)
    news = gather(layout, record.runs, record.looked, settings.alerts)
    record.looked = time.time()

    due = _queue(record, news, settings.alerts.address_variables)
    # News is on disk before it is sent, so a kill cannot lose it.
    _save(layout, record)

    with ThreadPoolExecutor(8) as pool:
        deliveries = {}
        for name, address, outbox in due:
            message = compose(outbox.waiting, layout, settings.alerts.base_url)
            parts = (message.title, message.body, message.severity, settings.alerts.timeout_seconds)
            deliveries[pool.submit(deliver, address, *parts)] = name, outbox
        for delivery in as_completed(deliveries):
            name, outbox = deliveries[delivery]
            if failure := delivery.result():
                log.warning("The alert to %s failed: %s. The next build will try again.", name, failure)
                continue
            outbox.waiting = []
            _save(layout, record)
            log.info("Sent an alert to %s.", name)
    return not any(outbox.waiting for outboxes in record.outboxes.values() for outbox in outboxes)


def _queue(record: AlertState, news: list[News], variables: list[str]) -> list[tuple[str, str, Outbox]]:
    """Add the news to every outbox. Returns the name, address and outbox of each delivery that is due."""
    earlier, record.outboxes = record.outboxes, {}
    due = []
    for variable in variables:
        addresses, outboxes = addresses_in(variable), earlier.get(variable) or [Outbox()]
        record.outboxes[variable] = outboxes = assign(addresses, outboxes) if addresses else outboxes
        for outbox in outboxes:
            outbox.add(news)
        if not addresses:
            log.warning("Alerts are held back: the environment variable %s is not set.", variable)
        for number, (address, outbox) in enumerate(zip(addresses, outboxes, strict=False), 1):
            name = variable if len(addresses) == 1 else f"{variable} (address {number})"
            if outbox.waiting:
                due.append((name, address, outbox))
    return due


def _load(layout: Layout) -> AlertState:
    path = layout.state / "alerts.json"
    try:
        return _STATE.validate_json(path.read_bytes())
    except FileNotFoundError:
        return AlertState()
    except ValidationError:
        log.warning("%s is damaged, so alerts start afresh: recent news may be repeated.", path)
        return AlertState()


def _save(layout: Layout, record: AlertState) -> None:
    layout.write_bytes(layout.state / "alerts.json", _STATE.dump_json(record))
