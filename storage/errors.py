"""What the database raises, in a user's terms."""

from pathlib import Path


class StorageError(Exception):
    """The database cannot do what was asked. What it held is unchanged."""


_CAUSES = {
    "BUSY": "is locked by another program. Close that program, or try again",
    "CANTOPEN": "cannot be opened. Check that its folder exists and is writable",
    "CORRUPT": "is damaged, perhaps cut short. Put a backup in its place with"
    " `trader db restore FILE`, or name another file with --db",
    "FULL": "cannot grow: the disk is full. Free some space and run this again",
    "IOERR": "cannot be read or written: the disk is full or failing. Fix that and run this again",
    "NOTADB": "is not a vartrader database. It was left as it is; name another file with --db",
    "READONLY": "is read-only. Make it and its folder writable, or name another file with --db",
}


def explain(error: BaseException, path: Path | None) -> StorageError:
    name = getattr(error, "sqlite_errorname", "")
    cause = next((text for code, text in _CAUSES.items() if code in name), f"failed: {error}")
    return StorageError(f"The database {path} {cause}.")
