"""Suspect bars, which hold an account's day until they are corrected or accepted."""

from collections.abc import Iterable
from datetime import date

from pydantic import BaseModel

from trader.accounts.account import Account
from trader.accounts.feeds import Feed
from trader.config.settings import Settings
from trader.data.first_seen import is_large

MOST_NAMED = 3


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
    """Those that make the account wait."""
    return [suspect for suspect in suspects if not suspect.accepted]


def doubts(feed: Feed, settings: Settings, *, needs_open: bool) -> dict[date, str]:
    """By date, why a bar that is not stored yet is not to be used."""
    listing, splice = feed.listing, feed.splice
    last = splice.stored.index[-1].date() if len(splice.stored) else date.min
    new = listing.bars["close"][listing.bars.index.date > last]
    if new.empty:
        return {}
    first, newest = new.index[[0, -1]].date
    found = {each.first: str(each) for each in listing.suspects if last < each.first <= newest}
    # The screen sees only the source's own series, and so no jump that the join would make.
    if is_price(splice.symbol, settings):
        for revision in splice.revisions:
            jumps = is_large(revision) and is_large(revision._replace(new=new.iloc[0]))
            if revision.date == last and jumps:
                found.setdefault(
                    first,
                    f"{splice.symbol} on {last}: the close was stored as {revision.old:.6g}, and"
                    f" the source now gives {revision.new:.6g}. If the stored one was wrong, run"
                    " `trader paper rewind`.",
                )
    # A backtest would fill at the close instead. An account can wait a day for the real open.
    for repair in listing.repairs if needs_open and len(new) == 1 else []:
        if repair.last == newest and repair.problem in ("open", "range"):
            found.setdefault(
                newest,
                f"{splice.symbol} on {newest}: an order fills at the open, which does not fit the"
                " rest of the bar. If it is still so when the next bar comes, the close is used.",
            )
    return found


def is_price(symbol: str, settings: Settings) -> bool:
    return symbol in settings.traded or settings.data.transform_of(symbol) == "return"


def explanation(suspects: list[Suspect]) -> str:
    details = " ".join(suspect.detail for suspect in suspects[:MOST_NAMED])
    if len(suspects) > MOST_NAMED:
        details += f" {len(suspects)} symbols have a suspect bar in all."
    return (
        f"{suspects[0].day} is held: a price looks wrong, so nothing of that day is stored."
        f" {details} The account goes on by itself once the source corrects or confirms this. If"
        " the prices are right, run `trader paper accept`. For a split that the source will not"
        " list, see data.declare."
    )
