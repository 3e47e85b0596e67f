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


def check_known(revision: str, path: Path | None) -> None:
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if revision not in {script.revision for script in scripts}:
        raise StorageError(
            f"{path} was written by a newer vartrader (format {revision})."
            " It was left as it is; upgrade vartrader to open it."
        )


def upgrade(connection: Connection) -> None:
    """Apply every missing migration, within the caller's transaction."""
    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
    if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise StorageError("Upgrading the database would break it, so it was left as it is.")
