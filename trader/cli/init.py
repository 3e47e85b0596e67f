"""`trader init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trader.cli.options import DEFAULT_DB, DatabasePath, Overrides
from trader.core.errors import InputError


def init(
    file: Annotated[Path, Argument(help="The config to write.")] = Path("trader.toml"),
    source: Annotated[
        str | None,
        Option("--from", metavar="RUN", help="Copy a stored run's settings, with its dates."),
    ] = None,
    account: Annotated[
        bool,
        Option("--account", help="With --from: drop the run's dates, for a new paper account."),
    ] = False,
    overrides: Overrides = None,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Write a commented config."""
    from trader.config.reader import read_config
    from trader.config.template import config_text
    from trader.runlog.configs import inherited_settings

    if file.exists():
        raise InputError(f"{file} already exists. Name another file: trader init other.toml")
    if account and source is None:
        raise InputError(
            "--account goes with --from RUN. Any other config serves an account as it is."
        )
    heading = f"Run it with: trader backtest {file.name}. Lines with # show defaults or examples."
    config = {"name": file.stem}
    if source is None:
        settings = read_config(config, overrides).settings()
    else:
        inherited, heading = inherited_settings(source, db, account=account)
        settings = read_config(inherited, overrides).settings()
    folder = file.absolute().parent
    files = [Path(name) for name in settings.data.files]
    nearby = [name.relative_to(folder) if name.is_relative_to(folder) else name for name in files]
    settings = settings.changed("data", files=[name.as_posix() for name in nearby])
    file.write_text(config_text(settings, heading, pin_model=source is not None), encoding="utf-8")
    print(f"Wrote {file}")
