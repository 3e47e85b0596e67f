"""Running the dashboard on this machine alone."""

import logging
from pathlib import Path

from waitress.server import BaseWSGIServer, create_server

from trader.core.errors import InputError
from trader.web import home
from trader.web.app import create_app

HOST = "127.0.0.1"


def listen(db: Path, port: int) -> BaseWSGIServer:
    """A server that is bound to `port` (0 is any free one), and answers once it is `run()`."""
    # This refuses a file that is not ours, and spares the first visitor the slow first reading.
    home.page(db.absolute(), cells=False)
    app = create_app(db)
    try:
        server = create_server(app, host=HOST, port=port, ident="vartrader")
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
    assert isinstance(server, BaseWSGIServer)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a page waits.
    return server
