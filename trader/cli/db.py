"""`trader db`."""

from pathlib import Path
from typing import Annotated

import typer

from trader.cli.options import DEFAULT_DB, DatabasePath
from trader.core.errors import InputError

app = typer.Typer(help="Back up, restore and clean the database.", no_args_is_help=True)


@app.command()
def backup(
    file: Annotated[Path | None, typer.Argument(help="Default: dated, in the same folder.")] = None,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Copy the database, safely even while it is in use."""
    from storage import maintenance
    from trader.core import clock

    file = file or db.with_stem(f"{db.stem}-{clock.now():%Y%m%d-%H%M%S}")
    if not file.absolute().parent.is_dir():
        raise InputError(f"The folder {file.parent} does not exist.")
    maintenance.backup(db, file)
    print(f"Wrote {file}")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup made by `trader db backup`.")],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Replace the database with a backup.

    The database that was there is kept beside it.
    """
    from storage import maintenance
    from trader.core import clock

    replaced = db.resolve().with_stem(f"{db.stem}-replaced-{clock.now():%Y%m%d-%H%M%S}")
    kept = maintenance.restore(file, db, replaced)
    print(f"Restored {db} from {file}.")
    if kept:
        print(f"The database that was there is now {replaced}.")


@app.command()
def delete(
    names: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs or closed accounts.")],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Delete runs, with everything stored for them."""
    from storage import maintenance, runs
    from storage.database import Database
    from trader.accounts.account import get_account
    from trader.text.numbers import plural

    with Database(db, create=False) as database, database.write() as transaction:
        chosen = {run.id: run for run in (runs.get_run(transaction, name) for name in names)}
        deleted = 0
        # Newest first, so that a sweep goes before its cells.
        for run_id, run in sorted(chosen.items(), reverse=True):
            if run.kind == "paper" and not get_account(transaction, run.name).finished:
                raise InputError(f"The account {run.name} is open. Run `trader paper close` first.")
            deleted += maintenance.delete_run(transaction, run_id)
    print(f"Deleted {plural(deleted, 'run')}. `trader db prune` frees the space.")


@app.command()
def prune(db: DatabasePath = DEFAULT_DB) -> None:
    """Delete unused fitted models, and shrink the file."""
    from storage import maintenance
    from storage.database import Database
    from trader.text.numbers import plural

    with Database(db, create=False) as database:
        print(f"Deleted {plural(maintenance.prune_fits(database), 'unused fit')}.")
