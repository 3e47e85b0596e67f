import numpy as np
import pandas as pd
import pytest

from storage.database import Database
from tests.markets import as_published, simulate
from trader.core.errors import FeedError
from trader.data import first_seen
from trader.data.files.reader import frame_series
from trader.data.screen import screen


def bars(frame):
    (vendor,) = frame_series(frame, "A").values()
    return screen("A", vendor.bars).bars


def spliced(*versions, **options):
    """Keep each version of the vendor's bars in turn, and join the last."""
    with Database(None).write() as transaction:
        for version in versions[:-1]:
            first_seen.splice(transaction, "A", version, None, **options).save(transaction)
        return first_seen.splice(transaction, "A", versions[-1], None, **options)


def scaled(frame, rows, factor):
    changed = frame.copy()
    changed.loc[frame.index[rows], ["open", "close"]] *= factor
    return changed


WHOLE = bars(simulate(80, dividends=False)["A"])


@pytest.mark.parametrize("cents", [False, True])
@pytest.mark.parametrize(("cut", "split"), [(30, 1), (30, 2), (79, 1.5), (85, 7), (60, 0.1)])
def test_a_rescaled_history_joins_with_no_false_return_or_revision(cut, split, cents):
    frame = simulate(100)["A"] * 20
    day, last = frame.index[cut], frame.index[-1]
    versions = as_published(frame, day), as_published(frame, last, last, split)
    found = spliced(*(bars(each.round(2) if cents else each) for each in versions))
    assert found.revisions == []
    np.testing.assert_allclose(
        found.new["close"], frame["Close"][cut + 1 :], rtol=4e-4 if cents else 1e-6
    )
    np.testing.assert_allclose(found.new["split_factor"], split, rtol=1e-4)


def test_adjusted_closes_rescaled_by_a_dividend_keep_their_total_return():
    adjusted = simulate(100)["A"][["Adj Close"]]
    found = spliced(bars(adjusted[:50] / 0.992), bars(adjusted))
    assert found.revisions == []
    np.testing.assert_allclose(found.new["close"], adjusted["Adj Close"][50:] / 0.992)


def test_dividends_that_the_stored_closes_include_are_not_taken_for_late_ones():
    frame = simulate(100)["A"]
    found = spliced(bars(as_published(frame, frame.index[85])[["Adj Close"]]), bars(frame))
    assert found.revisions == []
    np.testing.assert_allclose(found.new["close"], frame["Close"][86:], rtol=1e-6)


def test_a_changed_close_and_a_late_bar_are_revisions():
    changed = WHOLE.copy()
    changed.loc[WHOLE.index[48], "close"] *= 1.01
    found = spliced(WHOLE[:50].drop(WHOLE.index[20]), changed)
    pd.testing.assert_frame_equal(found.new, WHOLE[50:])
    assert [
        (WHOLE.index.get_loc(str(each.date)), each.field, each.old is None)
        for each in found.revisions
    ] == [(48, "close", False), (20, "open", True), (20, "close", True)]


@pytest.mark.parametrize("provisional", [False, True])
def test_the_basis_outlasts_closes_that_are_each_rewritten_the_next_day(provisional):
    versions = [scaled(WHOLE[:days], [-1], 1.03) for days in range(40, 66)]
    found = spliced(*versions, provisional=provisional)
    assert found.bars["split_factor"].eq(1).all()
    expected = versions[-1] if provisional else scaled(WHOLE[:65], slice(39, None), 1.03)
    np.testing.assert_allclose(found.bars["close"], expected["close"])
    assert len(found.revisions) == (0 if provisional else 2 * 25)


def test_after_a_split_that_was_stored_as_a_fall_the_restatement_adds_no_second_jump():
    restated = scaled(WHOLE, slice(None), 0.1)
    found = spliced(scaled(WHOLE[:50], slice(45, None), 0.1), restated)
    np.testing.assert_allclose(found.new["close"], restated["close"][50:])


def test_prices_that_cannot_be_joined_are_refused():
    first, second = (bars(frame) for frame in simulate(60).values())
    with pytest.raises(FeedError, match="share no day"):
        spliced(first[:30], first[30:])
    with pytest.raises(FeedError, match="same instrument"):
        spliced(first[:30], second)
