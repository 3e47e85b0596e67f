"""Splits and distributions: what the vendor lists, against its closes and its adjusted closes."""

from collections.abc import Mapping

import numpy as np

from models.forecaster import Floats
from trader.config.declarations import BAD, REAL
from trader.data.bars import LARGEST_SPLIT, NOISE, previous, rounding_unit, simple_ratio, split_text
from trader.data.screen.columns import Columns, distance, rows_where
from trader.data.screen.findings import Findings

# A smaller split cannot be told from an ordinary day's move.
VISIBLE_SPLIT = np.log(1.2)
# Unlisted, a step of 5:4 or 4:3 is as likely a special dividend of 20% or 25%.
SMALLEST_UNLISTED_SPLIT = 1.5
# Where a listed split's jump is looked for, in rows from its date.
NEARBY_ROWS = (0, 1, -1, 2, -2)


def closes_include_dividends(raw: Columns) -> bool:
    """yfinance by default lists dividends and splits beside closes that already include them."""
    absent = [bool(np.isnan(column).all()) for column in (raw.dividend, raw.split, raw.adj_close)]
    return absent == [False, False, True]


def splits_and_distributions(
    raw: Columns, declared: Mapping[int, float], found: Findings
) -> tuple[Floats, Floats]:
    """Return each row's split factor, and the cash that a share of the first day's basis got.

    Only splits at which the closes jump count: the others are already in the prices. `declared`
    holds the user's splits by row.
    """
    jump = previous(raw.close) / raw.close
    step = _adjustment_steps(raw, jump, found)
    splits = np.ones(len(jump))
    for row, ratio in declared.items():
        if distance(jump[row], ratio) < distance(jump[row]):
            splits[row] = ratio
            found.repaired(row, "split", f"the declared {split_text(ratio)} split is applied")
    listed = np.nan_to_num(raw.dividend)
    # A reverse split often comes with a large payout, which explains the fall by itself.
    unpaid_jump = previous(raw.close) / (raw.close + listed)
    for row in rows_where((raw.split > 0) & (raw.split != 1)):
        _apply_listed(row, raw.split[row], unpaid_jump, step, splits, found)
    # An Adj Close that jumps along with the close missed the split as well.
    step = np.where(distance(step) < distance(step, splits), step * splits, step)

    has_dividends = not np.isnan(raw.dividend).all()
    unexplained = step / splits * (1 - listed * splits / previous(raw.close))
    large = (distance(unexplained) >= VISIBLE_SPLIT) & _jumps_by(raw, jump, unexplained)
    for row in rows_where(large & (splits == 1)):
        if unlisted := _unlisted_split(unexplained[row], has_dividends):
            splits[row], large[row] = unlisted, False
            detail = f"Adj Close reveals a {split_text(unlisted)} split"
            found.repaired(row, "split", f"{detail}, which is applied")
            if row == len(jump) - 1:
                detail += ", which is not listed and which no later bar confirms"
                found.suspect(row, "split", detail, REAL, BAD, strict_only=True)
    factor = splits.cumprod(dtype=np.float64)
    share = 1 - splits / step
    # Small steps down count too: keeping only those up would turn a vendor's errors into income.
    real = large if has_dividends else np.abs(share) > _noise(raw)
    return factor, np.where(real, share * previous(raw.close * factor), listed * factor)


def _apply_listed(
    listed_row: int, ratio: float, jump: Floats, step: Floats, splits: Floats, found: Findings
) -> None:
    """Apply a listed split where the closes jump by it, if they do. Yahoo's usually do not."""
    near = [row for offset in NEARBY_ROWS if 0 < (row := listed_row + offset) < len(jump)]
    if any(distance(splits[row], ratio) < NOISE for row in near):
        return
    size, name = float(distance(ratio)), f"the listed {split_text(ratio)} split"
    # A close match counts on any nearby row, and also if the vendor wrote the ratio upside down.
    matches = [
        (row, reading)
        for reading in (ratio, 1 / ratio)
        for row in near
        if size >= VISIBLE_SPLIT and distance(jump[row], reading) < min(size / 4, 0.15)
    ]
    by_step, by_jump = (
        distance(each[listed_row], ratio) < distance(each[listed_row]) for each in (step, jump)
    )
    # On its own day, a real move may come on top. A small one needs Adj Close's word, if any.
    is_clear = np.isnan(step[listed_row]) or distance(jump[listed_row]) > 2 * VISIBLE_SPLIT
    on_its_day = (by_jump and is_clear) or (by_step and (by_jump or size < VISIBLE_SPLIT))
    row, reading = matches[0] if matches else (listed_row, ratio)
    if (matches or on_its_day) and splits[row] == 1:
        splits[row] = reading
        if by_step and row != listed_row:
            step[listed_row] /= ratio
        how = "" if reading == ratio else f" as {split_text(reading)}"
        when = "" if row == listed_row else f", though it is dated {found.dates[listed_row].date()}"
        found.repaired(row, "split", f"{name} is applied{how} where the closes jump{when}")


def _unlisted_split(step: float, has_dividends: bool) -> float | None:
    """The split behind a large step in the adjustment, or None if it is a distribution."""
    ratio = simple_ratio(step, 1e-3) if distance(step) < np.log(LARGEST_SPLIT) else None
    if step < 1:
        return ratio or step
    return ratio if ratio and (has_dividends or ratio >= SMALLEST_UNLISTED_SPLIT) else None


def _jumps_by(raw: Columns, jump: Floats, ratio: Floats) -> np.ndarray:
    """Whether the close, and the open if there is one, moved as a split by `ratio` would."""
    overnight = previous(raw.close) / raw.open
    open_stayed = distance(overnight, ratio) > distance(overnight)
    return (distance(jump, ratio) < distance(jump)) & ~open_stayed


def _noise(raw: Columns) -> Floats:
    """The largest step in Adj Close / Close that rounding explains."""
    rounding = rounding_unit(raw.adj_close) * (1 / raw.adj_close + 1 / raw.close)
    return np.maximum(NOISE, rounding)


def _steps(ratio: Floats) -> Floats:
    known = np.isfinite(ratio) & (ratio > 0)
    step = np.full(len(ratio), np.nan)
    step[known] = ratio[known] / previous(ratio[known])[: known.sum()]
    return step


def _adjustment_steps(raw: Columns, jump: Floats, found: Findings) -> Floats:
    """Each day's Adj Close / Close over the last good one; NaN where there is none.

    A real step lasts. One that the next bar takes back is an error in one of the two columns.
    """
    ratio = raw.adj_close / raw.close
    step, noise = _steps(ratio), _noise(raw)
    size, following = distance(step), np.append(step[1:], np.nan)
    smaller = np.minimum(size, distance(following))
    lone = (smaller > noise) & (distance(step * following) < smaller / 2)
    if size[-1] > noise[-1] and _is_no_event(raw, jump, step):
        lone[-1] = True
        detail = f"Adj Close / Close moves {step[-1] - 1:+.1%}, like no dividend or split"
        found.suspect(-1, "adjusted close", detail, REAL, BAD, strict_only=True)
    for row in rows_where(lone & (size > 0.03) & ~(raw.high > raw.low)):
        if _roughness(raw.close, row) > 3 * _roughness(raw.adj_close, row):
            detail = (
                f"the close moves {1 / jump[row] - 1:+.0%}, to {raw.close[row]:g},"
                " and Adj Close does not follow it"
            )
            found.suspect(row, "close", detail, BAD, REAL)
    detail = "Adj Close is ignored on {bars}, where it leaves the close for one day"
    found.repaired_all(lone, "adjusted close", detail)
    return _steps(np.where(lone, np.nan, ratio)) if lone.any() else step


def _is_no_event(raw: Columns, jump: Floats, step: Floats) -> bool:
    """Whether the last bar's step, which no later bar can confirm, fits no dividend or split."""
    size, price_follows = distance(step[-1]), _jumps_by(raw, jump, step)[-1]
    if (size >= VISIBLE_SPLIT and price_follows) or 0 < raw.split[-1] != 1:
        return False
    ratio = raw.adj_close[-1] / raw.close[-1]
    # Vendors adjust backwards, so a dividend lifts the ratio to 1 at most.
    overshoots = ratio / step[-1] - NOISE <= 1 < ratio - _noise(raw)[-1]
    return bool(step[-1] < 1 or overshoots or (size > 0.05 and not price_follows))


def _roughness(prices: Floats, row: int) -> float:
    """How far a price lies from its neighbours."""
    neighbours = prices[row - 1 : row + 2 : 2]
    return float(distance(prices[row], neighbours.mean()))
