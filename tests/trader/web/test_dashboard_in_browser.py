"""The dashboard, as Chromium shows it."""

import threading
from datetime import timedelta
from pathlib import Path

import pytest
from werkzeug.serving import make_server

import trader
from tests.browser import PHONE, rows_of, settled
from tests.markets import simulate
from tests.trader.reporting.scenarios import HOSTILE, account, backtest
from trader.web.app import create_app

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def address():
    """Ask for it before `visit`, so that the pages close before their server does."""
    server = make_server("127.0.0.1", 0, create_app(Path("trader.db").absolute()), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def listed(page):
    return [
        int(text) for text in page.locator("#runs tr:visible td:nth-child(2)").all_inner_texts()
    ]


def test_runs_are_searched_sorted_and_compared(address, visit):
    runs = [backtest(model={"lags": lags}, name=HOSTILE[lags]) for lags in (1, 2, 3)]
    page = visit(address)
    assert listed(page) == [3, 2, 1]

    page.get_by_role("button", name="Sharpe").click()
    assert listed(page) == [run.run for run in sorted(runs, key=lambda r: -r.metrics["sharpe"])]
    page.get_by_label("Search").fill("lags=2")
    page.reload()
    assert listed(settled(page)) == [2]
    page.get_by_label("Compare run 2").check()
    page.get_by_label("Search").fill("lags=3")
    page.get_by_label("Compare run 3").check()
    page.get_by_role("button", name="Compare 2 runs").click()
    page.wait_for_url("**/runs/*")  # The home page counts as settled too.

    differing = settled(page).locator(".block", has_text="Settings that differ")
    assert sorted(rows_of(differing)["model.lags"]) == ["2", "3"]
    assert page.locator('.chart[aria-label="Equity"]:visible .scatterlayer .js-line').count() == 2


def test_the_home_page_fills_up_follows_an_account_and_keeps_the_ticks(address, visit):
    page = visit(address, PHONE, now="2200-01-01", paused=True)
    config, dates = account(3)
    page.clock.fast_forward(10_000)
    page.get_by_label("Compare run 1").tap()

    trader.paper.step(config, as_of=dates[130].date(), jobs=1)
    backtest()
    page.clock.fast_forward(10_000)

    expect(page.locator(".card")).to_contain_text(f"As of the close of {dates[130]:%Y-%m-%d}")
    expect(page.get_by_label("Compare run 2")).not_to_be_checked()
    expect(page.get_by_label("Compare run 1")).to_be_checked()


def test_a_runs_page_fetches_its_slow_sections_and_any_day(address, visit):
    run = backtest(simulate(120))
    day = run.equity.index[run.equity.index.day_of_week == 4][2]
    page = visit(address, path="/runs/1")
    assert page.locator('.chart[aria-label="Predictors through time"] .hm image').count() == 1

    page.get_by_label("Day", exact=True).fill(f"{day + timedelta(2):%Y-%m-%d}")

    expect(page.locator(".explanation")).to_contain_text(f"A on {day:%Y-%m-%d}")
    expect(page.locator(".overview")).to_contain_text(f"Equity {run.equity[day]:,.2f}")
