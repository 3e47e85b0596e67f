"""The stop-loss of each position and the drawdown cut-off of the account, judged at the close."""

from datetime import date

from strategies.records import Book, Market, Stop
from strategies.rules import Positions

STOPPED = "the stop-loss was hit"
CUT_OFF = "the drawdown cut-off was hit"


class Stops:
    """After either is triggered, signals are flat for `cool_off` days, that day included."""

    def __init__(self, positions: Positions) -> None:
        self.triggered: list[Stop] = []
        self.cooling_off: dict[date, list[str | None]] = {}
        self._positions = positions
        self.in_force = bool(positions.stop_loss or positions.max_drawdown)

    def forget_unused(self, book: Book) -> None:
        """Drop the state of a rule that is off, so that it starts afresh if it is turned on."""
        if not self._positions.stop_loss:
            book.entry_prices, book.stopped_days = [], []
        if not self._positions.max_drawdown:
            book.peak, book.cut_off_days = 0.0, 0

    def judge(self, book: Book, equity: float, market: Market, row: int) -> list[str | None]:
        """Count the day in `book`, and return why each instrument must be flat, if it must."""
        day = market.dates[row]
        reasons: list[str | None] = [None] * len(book.shares)
        if self._positions.stop_loss:
            self._judge_positions(book, self._positions.stop_loss, market.symbols, day)
            reasons = [STOPPED if days else None for days in book.stopped_days]
        if self._positions.max_drawdown:
            self._judge_account(book, self._positions.max_drawdown, equity, day)
            if book.cut_off_days:
                reasons = [CUT_OFF] * len(reasons)
        if any(reasons):
            self.cooling_off[day] = reasons
        return reasons

    def _judge_positions(self, book: Book, limit: float, symbols: list[str], day: date) -> None:
        if not book.entry_prices:  # Positions that are older than the rule count from today.
            book.entry_prices, book.stopped_days = book.marks.copy(), [0] * len(symbols)
        for instrument, shares in enumerate(book.shares):
            days = max(0, book.stopped_days[instrument] - 1)
            if shares and not days:
                rise = book.marks[instrument] / book.entry_prices[instrument] - 1
                loss = -rise if shares > 0 else rise
                if loss >= limit:
                    days = self._positions.cool_off
                    text = f"{STOPPED}: {symbols[instrument]} has lost {loss:.1%} since entry"
                    self.triggered.append(Stop(day, symbols[instrument], text))
            book.stopped_days[instrument] = days

    def _judge_account(self, book: Book, limit: float, equity: float, day: date) -> None:
        book.cut_off_days = max(0, book.cut_off_days - 1)
        if book.cut_off_days:
            return
        book.peak = max(book.peak, equity)
        if (fall := 1 - equity / book.peak) >= limit:
            # The old peak would trigger again at once, so the day of return sets a new one.
            book.peak, book.cut_off_days = 0.0, self._positions.cool_off
            self.triggered.append(Stop(day, None, f"{CUT_OFF}: equity is {fall:.1%} off its peak"))
