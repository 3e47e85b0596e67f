"""Messages through apprise. The address holds secrets, so it is neither stored nor logged."""

import functools
import logging
import os
import re
import threading
from datetime import date

log = logging.getLogger("trader")

ADDRESS_VARIABLE = "TRADER_NOTIFY"
ADDRESS_BREAK = re.compile(r"[,;]?\s+|[,;](?=\w+://)")
PATIENCE_SECONDS = 10.0


def send(title: str, body: str) -> None:
    """Never raises, and never holds up the caller for long."""
    if addresses := os.environ.get(ADDRESS_VARIABLE):
        sender = threading.Thread(target=_deliver, args=(addresses, title, body), daemon=True)
        sender.start()
        sender.join(PATIENCE_SECONDS)


@functools.lru_cache(maxsize=64)
def alarm(name: str, problem: str, day: date) -> None:
    """Cached, so a problem that cannot be stored is still sent only once a day."""
    send(f"{name} needs attention", problem)


def _deliver(addresses: str, title: str, body: str) -> None:
    try:
        import apprise

        logging.getLogger("apprise").disabled = True  # It would log the address.
        notifier = apprise.Apprise()
        # One by one, so that a bad address neither spoils nor silences its neighbours.
        understood = [notifier.add(address) for address in ADDRESS_BREAK.split(addresses.strip())]
        delivered = notifier.notify(body, title, body_format="text") and all(understood)
    except Exception:
        delivered = False
    if not delivered:
        log.warning(
            "A notification was not delivered to every address. Check %s.", ADDRESS_VARIABLE
        )
