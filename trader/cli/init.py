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
    from trader.config.reader import ConfigSource, read_config
    from trader.config.template import config_text

    if file.exists():
        raise InputError(f"{file} already exists. Name another file: trader init other.toml")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}. Create it, or name another file.")
    if account and source is None:
        raise InputError(
            "--account goes with --from RUN. An account can use any other config as it is."
        )
    if source is None:
        config: ConfigSource = {"name": file.stem}
        heading = (
            f"Run this with `trader backtest {file.name}`. A setting that is commented out shows"
            " its default, unless it is marked as an example."
        )
    else:
        from trader.runlog.configs import inherited_settings

        config, heading = inherited_settings(source, db, account=account)
    settings = read_config(config, overrides).settings()
    folder = file.absolute().parent
    files = [Path(name) for name in settings.data.files]
    nearby = [name.relative_to(folder) if name.is_relative_to(folder) else name for name in files]
    settings = settings.changed("data", files=[name.as_posix() for name in nearby])
    file.write_text(config_text(settings, heading, pin_model=source is not None), encoding="utf-8")
    print(f"Wrote {file}")
