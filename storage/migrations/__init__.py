"""Brings a database up to the current schema. Imported only when one is behind."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from storage.errors import StorageError


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def check_known(revision: str | None, path: Path | None) -> None:
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if revision is not None and revision not in {script.revision for script in scripts}:
        raise StorageError(
            f"{path} was written by a newer vartrader (format {revision})."
            " It was left as it is; upgrade vartrader to open it."
        )


def upgrade(connection: Connection, application_id: int) -> None:
    """Apply every missing migration in one transaction."""
    execute = connection.exec_driver_sql
    config = alembic_config()
    config.attributes["connection"] = connection
    # With foreign keys on, rebuilding a table would cascade into deleting its children.
    execute("PRAGMA foreign_keys = OFF")
    execute("BEGIN IMMEDIATE")
    command.upgrade(config, "head")
    if execute("PRAGMA foreign_key_check").first():
        raise StorageError("Upgrading the database would break it, so it was left as it is.")
    execute(f"PRAGMA application_id = {application_id}")
    connection.commit()
    execute("PRAGMA foreign_keys = ON")
