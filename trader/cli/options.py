"""Arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_DB = Path("trader.db")

Config = Annotated[
    Path | None,
    Argument(
        metavar="CONFIG",
        help="A TOML config. Without one, a bundled sample of two US indices is used.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="SECTION.KEY=VALUE",
        help="Change a setting, as in model.lags=2. Repeatable.",
    ),
]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", min=1, help="Cores to use. Default: all.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
DatabasePath = Annotated[Path, Option("--db", metavar="FILE", help="The database of stored runs.")]
RunName = Annotated[
    str, Argument(metavar="RUN", help="A run's id or name, or a paper account's name.")
]
AccountConfig = Annotated[Path, Argument(metavar="CONFIG", help="The account's TOML config.")]
OpenReport = Annotated[bool, Option("--open", help="Write the report and open it in a browser.")]
