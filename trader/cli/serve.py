"""`trader serve`."""

from typing import Annotated

from typer import Option

from trader.cli.options import DEFAULT_DB, DatabasePath


def serve(
    port: Annotated[
        int, Option("--port", min=0, max=65535, help="The port to listen on. 0 is any free one.")
    ] = 8000,
    open_page: Annotated[bool, Option("--open", help="Open it in a browser.")] = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Browse accounts and runs in a local dashboard.

    It is read-only, and only this machine can open it.
    """
    import webbrowser

    from trader.web.server import HOST, listen

    server = listen(db, port)
    address = f"http://{HOST}:{server.getsockname()[1]}/"
    print(f"The dashboard of {db} is at {address} (Ctrl-C stops it).", flush=True)
    if open_page:
        webbrowser.open(address)
    server.run()
