"""Cash for a distribution that the vendor posted late, moved or withdrew."""

from datetime import date

import numpy as np
import pandas as pd

from storage import accounts, runs
from storage import bars as stored_bars
from storage.database import Transaction
from trader.accounts.account import Account, frozen_days
from trader.accounts.holds import holding
from trader.accounts.intake import Intake
from trader.data import first_seen
from trader.data.first_seen import Splice

HALF_A_CENT = 0.005


def corrections_due(
    transaction: Transaction, account: Account, intake: Intake, day: date
) -> pd.DataFrame:
    """The corrections to book on `day`: what each past day should have paid, less what it has.

    So a dividend that is moved and then moved back is paid once, whatever the order of events.
    """
    # A source that is halfway through a split may have its dividends on another basis.
    doubted = {suspect.symbol for suspect in holding(intake.suspects)}
    splices = [intake.feeds[name].splice for name in account.settings.traded if name not in doubted]
    rows = []
    if changed := [splice for splice in splices if _ever_revised(transaction, splice)]:
        frozen = frozen_days(transaction, account, account.first_day)
        trades = runs.read_rows(transaction, account.run.id, "trades")
        booked = accounts.read_corrections(transaction, account.run.id)
        for splice in changed:
            symbol, column = splice.symbol, frozen.symbols.index(splice.symbol)
            latest = first_seen.revised(splice.stored, splice.revisions)["distribution"]
            paying_row = frozen.bar_date[:, column].searchsorted(latest.index.to_numpy())
            per_share = np.bincount(paying_row, latest, len(frozen))[: len(frozen)]
            traded = _by_day(trades[trades["symbol"] == symbol], "date", "quantity", frozen.dates)
            held = traded.cumsum().shift(fill_value=0.0)
            due = held * (per_share - frozen.distribution[:, column])
            due -= _by_day(booked[booked["symbol"] == symbol], "ex_date", "amount", frozen.dates)
            rows += [(day, symbol, *each) for each in due[due.abs() >= HALF_A_CENT].items()]
    return pd.DataFrame(rows, columns=["date", "symbol", "ex_date", "amount"]).astype(
        {"date": "datetime64[s]", "amount": float}
    )


def cash_by_day(corrections: pd.DataFrame) -> dict[date, float]:
    """Summed in the order in which they are stored, so that a replay gets the same digits."""
    ordered = corrections.sort_values(["date", "symbol", "ex_date"])
    return {day.date(): cash for day, cash in ordered.groupby("date")["amount"].sum().items()}


def _ever_revised(transaction: Transaction, splice: Splice) -> bool:
    return any(revision.field == "distribution" for revision in splice.revisions) or (
        splice.series_id is not None
        and stored_bars.any_distribution_revised(transaction, splice.series_id)
    )


def _by_day(rows: pd.DataFrame, dated: str, column: str, days: pd.DatetimeIndex) -> pd.Series:
    return rows.groupby(dated)[column].sum().reindex(days, fill_value=0.0)
