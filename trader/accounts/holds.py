"""Suspect bars, which hold an account's day until they are corrected or accepted."""

from collections.abc import Iterable
from datetime import date

from pydantic import BaseModel

from trader.accounts.account import Account
from trader.text.numbers import listed


class Suspect(BaseModel, frozen=True, defer_build=True):
    """A bar that may be wrong, and the first trading day that would use it."""

    symbol: str
    bar_date: date
    day: date
    values: tuple[float, float]  # its close and distribution: accepting covers these alone
    detail: str
    accepted: bool = False

    @property
    def bar(self) -> tuple[str, date]:
        return self.symbol, self.bar_date


def stored_suspects(account: Account) -> list[Suspect]:
    """Those that the last step stopped at, and those accepted but not yet used."""
    suspects = map(Suspect.model_validate, account.state.held or [])
    return [suspect for suspect in suspects if suspect.day > account.last_day]


def holding(suspects: Iterable[Suspect]) -> list[Suspect]:
    return [suspect for suspect in suspects if not suspect.accepted]


def explanation(suspects: list[Suspect]) -> str:
    details = listed([suspect.detail.rstrip(".") for suspect in suspects])
    return (
        f"{suspects[0].day} is held, and nothing of it is stored. {details}. The account goes on"
        " by itself once the source corrects this. If the prices are right, run `trader paper"
        " accept`; for a split that the source will not list, see data.declare."
    )
