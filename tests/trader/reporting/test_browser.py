"""Reports, as Chromium shows them."""

import shutil

import pandas as pd
import pytest

import trader
from tests.trader.reporting.scenarios import HOSTILE, account
from trader.reporting.html import page_fragment

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP = {"viewport": {"width": 1240, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 800}, "is_mobile": True, "has_touch": True}
FIND_MARKS = """charts => charts.map(
    chart => [chart.ariaLabel, !!chart.querySelector(".js-line, .point, .hm image")]
)"""


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def show(browser):
    """Open a run's report, and check that every chart is drawn and the page fits the screen.

    Any console message, dialog or request for another file fails the test.
    """
    problems, pages = [], []

    def open_report(run, device=DESKTOP, now=None):
        address = trader.report(run).absolute().as_uri()
        page = browser.new_page(offline=True, **device)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: is_own(request.url, address) or problems.append(request))
        if now:
            page.clock.install(time=now)
        page.goto(address)
        marks = settled(page).locator(".chart:visible").evaluate_all(FIND_MARKS)
        assert problems == []
        assert marks
        assert [title for title, is_drawn in marks if not is_drawn] == []
        assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
        return page

    yield open_report
    for page in pages:
        page.close()
    assert problems == []


def is_own(url, address):
    return url == address or url.startswith(("data:", "blob:"))


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def chart(page, title):
    return page.locator(f'.chart[aria-label="{title}"]:visible')


def axis_range(page, title, axis):
    return chart(page, title).evaluate(f"chart => chart._fullLayout.{axis}.range")


@pytest.mark.parametrize("name", ["custom", "one week", "ruin", "sweep of many", "hostile sweep"])
def test_an_awkward_run_is_drawn_on_a_phone(show, scenario, name):
    assert show(scenario(name), PHONE).locator("h1").is_visible()


def test_dragging_zooms_every_timeline_and_a_double_click_undoes_it(show, scenario):
    page = show(scenario("subset"))
    dates, money = (axis_range(page, "Equity", axis) for axis in ("xaxis", "yaxis"))
    trades = chart(page, "Positions over prices").locator(".point")
    assert trades.count() == 0
    plot = chart(page, "Equity").locator(".nsewdrag")
    box = plot.bounding_box()
    height = box["y"] + box["height"] / 2

    page.mouse.move(box["x"] + 0.3 * box["width"], height)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], height, steps=4)
    page.mouse.up()
    trades.first.wait_for(state="attached")
    settled(page)

    zoomed = axis_range(page, "Equity", "xaxis")
    assert dates[0] < zoomed[0] < zoomed[1] < dates[1]
    assert axis_range(page, "Predictors through time", "xaxis") == zoomed
    low, high = axis_range(page, "Equity", "yaxis")
    assert high - low < 0.8 * (money[1] - money[0])

    plot.dblclick(force=True)
    trades.first.wait_for(state="detached")
    settled(page)
    assert axis_range(page, "Equity", "xaxis") == axis_range(page, "Drawdown", "xaxis") == dates


def test_on_a_phone_a_button_zooms_and_returns_can_start_from_the_view(show, scenario):
    page = show(scenario("comparison"), PHONE)
    assert page.locator("nav button:visible").all_inner_texts() == ["3M", "1Y", "All"]
    last_day = scenario("comparison").equity.index[-1]

    page.tap("text=3M")

    first, last = axis_range(settled(page), "Drawdown", "xaxis")
    assert (pd.Timestamp(last) - last_day).days == 0
    assert (last_day - pd.Timestamp(first)).days == 92

    page.get_by_label("View of Equity").select_option("Return in view")

    equity = scenario("comparison").equity[0][first:]
    drawn = chart(settled(page), "Equity").evaluate("chart => chart.data[1].y.at(-1)")
    assert drawn == pytest.approx(equity.iloc[-1] / equity.iloc[0] - 1, abs=1e-3)


def test_markup_in_symbols_stays_text_in_tables_labels_and_hovers(show, scenario):
    page = show(scenario("hostile"))

    assert page.locator("script").count() == 3
    assert page.locator("main a").count() == 0
    assert set(HOSTILE) <= set(page.locator("td").all_text_contents())
    ticks = chart(page, "P&L by target and side").locator(".ytick").all_text_contents()
    assert sorted(ticks) == sorted(HOSTILE)
    rows = chart(page, "Predictors through time").locator(".ytick").all_text_contents()
    assert {row.rpartition("(1)")[0] for row in rows if "(1)" in row} == set(HOSTILE)
    for symbol in HOSTILE[2:4]:
        page.get_by_label("View of Positions over prices").select_option(label=symbol)
        prices = chart(settled(page), "Positions over prices")
        prices.locator(".nsewdrag").first.hover(force=True)
        sync_api.expect(prices.locator(".hoverlayer")).to_contain_text(symbol)
        assert page.get_by_label("View of Forecast").input_value() == symbol
        assert page.locator("main a").count() == 0


def test_a_page_that_is_no_longer_rewritten_says_so(show, set_clock):
    set_clock("2018-06-26 01:00")
    config, _ = account(1)
    statement = trader.paper.status(config)
    assert str(statement.account.last_day) == "2018-06-25"

    # The next close is at 20:00 UTC, and the deadline 12 hours later.
    page = show(statement, now="2018-06-27T07:50:00Z")
    assert page.get_by_text("out of date").is_hidden()
    page.clock.fast_forward("11:00")
    assert page.get_by_text("out of date").is_visible()


def test_a_notebook_fragment_takes_the_colour_of_its_theme(browser, scenario, tmp_path):
    path = tmp_path / "notebook.html"
    fragment = page_fragment(scenario("sweep").page())
    path.write_text(f'<body style="color: white; background: black">{fragment}', encoding="utf-8")
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())

    colours = page.locator("td, th, p, li").evaluate_all(
        "each => each.map(getComputedStyle).map(style => [style.color, style.backgroundColor])"
    )
    page.close()

    shaded = {ink for ink, paper in colours if paper != "rgba(0, 0, 0, 0)"}
    plain = {ink for ink, paper in colours if paper == "rgba(0, 0, 0, 0)"}
    assert (shaded, plain) == ({"rgb(0, 0, 0)"}, {"rgb(255, 255, 255)"})
