"""Tables as CSV that is safe to open in a spreadsheet."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run as a formula. A signed number, such as -1.5%, is not one.
_FORMULA = re.compile(r"^(?![+-][\d.,]*%?\Z)([=+\-@\t\r])")


def csv_text(table: "pd.DataFrame") -> str:
    """Cells and headings that would run as formulas get a leading apostrophe."""
    safe = table.set_axis(range(table.shape[1]), axis=1)
    for place in safe.select_dtypes(include=["str", "object"]):
        safe[place] = safe[place].astype(object).map(_quoted)
    header = [_quoted(str(name)) for name in table.columns]
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))


def _quoted(cell: object) -> object:
    return _FORMULA.sub(r"'\1", cell) if isinstance(cell, str) else cell
