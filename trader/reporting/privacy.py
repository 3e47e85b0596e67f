"""A page may be published, and a path tells of the machine and its user."""

import re

# A folder's name may hold spaces. It is not a file's name followed by the rest of a sentence.
_NAME = r"""(?! )(?:(?!\.(?:csv|tsv|txt|xlsx?|parquet|toml|py|db|html|gz|zip)[ ,.:])[^\\/:"\n])+"""
_FOLDERS = re.compile(
    rf"""(?<![^\s'"(\[=,`])(?:[A-Za-z]:|~|\\)?[\\/]{{1,2}}(?:{_NAME}(?<! )[\\/]{{1,2}})+""",
    re.IGNORECASE,
)


def without_folders(text: str) -> str:
    """Shorten each absolute path in `text` to its last part.

    >>> without_folders("Cannot read /home/ann/My Prices/SPY.csv, line 3")
    'Cannot read SPY.csv, line 3'
    """
    return _FOLDERS.sub("", text) if "/" in text or "\\" in text else text
