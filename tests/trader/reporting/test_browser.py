"""Reports, as Chromium shows them."""

import empyrical
import pandas as pd
import pytest

import trader
from tests.browser import (
    DESKTOP,
    PHONE,
    axis_range,
    chart,
    dates_shown,
    place_of,
    rows_of,
    settled,
    swipe,
    tip_at,
)
from tests.trader.reporting.scenarios import HOSTILE, account
from trader.text.numbers import percent, signed_percent

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def show(visit):
    def open_report(run, device=DESKTOP, now=None):
        return visit(trader.report(run).absolute().as_uri(), device, now)

    return open_report


def figure(text):
    return float(text.replace(",", "").rstrip("%"))


def days_between(one, other):
    return abs((pd.Timestamp(one) - pd.Timestamp(other)).days)


@pytest.mark.parametrize("name", ["custom", "one week", "ruin", "hostile sweep"])
def test_an_awkward_run_is_drawn_on_a_phone(show, scenario, name):
    assert show(scenario(name), PHONE).locator(".chart:visible .main-svg").count() > 0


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

    # plotly times the two clicks itself, and a busy machine would put them too far apart.
    page.clock.set_fixed_time("2200-01-01")
    plot.dblclick(force=True)
    trades.first.wait_for(state="detached")
    settled(page)
    assert axis_range(page, "Equity", "xaxis") == axis_range(page, "Drawdown", "xaxis") == dates


def test_a_chosen_year_has_its_exact_dates_and_figures_and_survives_a_reload(show, scenario):
    run = scenario("subset")
    page = show(run)
    returns, trades = run.returns["2019"], run.trades["date"].dt.year.eq(2019).sum()
    in_cash = 0.02 * run.equity.index.diff().days.to_series(run.equity.index)["2019"] / 365

    page.get_by_label("Period").select_option("2019")
    page.reload()

    assert dates_shown(settled(page)) == ["2019-01-01", "2019-12-31"]
    chosen = page.locator(".chosen")
    expect(chosen).to_contain_text("01-02 to 2019-12-31, measured from the close of 2018-12-31")
    expect(chosen).to_contain_text(f"trades {trades},")
    assert page.locator(".whole").is_hidden()
    assert {name: cells[0] for name, cells in rows_of(chosen).items()} == {
        "Total return": signed_percent(empyrical.cum_returns_final(returns)),
        "Annual return": signed_percent(empyrical.annual_return(returns)),
        "Annual volatility": percent(empyrical.annual_volatility(returns)),
        "Sharpe ratio": f"{empyrical.sharpe_ratio(returns - in_cash):.2f}",
        "Maximum drawdown": percent(empyrical.max_drawdown(returns)),
    }
    page.get_by_label("View of Equity", exact=True).select_option("Return over the dates shown")
    drawn = chart(settled(page), "Equity").evaluate(
        "chart => chart.data.at(-1).y[chart.data.at(-1).x.indexOf('2019-12-31')]"
    )
    assert drawn == pytest.approx(empyrical.cum_returns_final(returns), abs=1e-5)

    page.get_by_label("From", exact=True).press_sequentially("03152019")
    expect(chosen).to_contain_text("03-15 to 2019-12-31, measured from the close of 2019-03-14")


def test_fingers_select_pan_and_pinch_and_can_still_scroll(show, scenario):
    page = show(scenario("comparison"), PHONE)
    boxes = [each.bounding_box() for each in page.locator(".period > *").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44

    def at(day):
        return place_of(page, "Equity", day)

    swipe(page, (at("2018-06-01"), at("2018-12-01")))
    assert max(map(days_between, dates_shown(page), ["2018-06-01", "2018-12-01"])) <= 4

    swipe(page, (at("2018-11-01"), at("2018-08-01")))
    assert max(map(days_between, dates_shown(page), ["2018-09-01", "2019-03-03"])) <= 6

    swipe(page, (at("2018-11-15"), at("2018-10-01")), (at("2018-12-15"), at("2019-01-29")))
    assert days_between(*dates_shown(page)) == pytest.approx(183 / 4, abs=4)
    assert axis_range(page, "Drawdown", "xaxis") == axis_range(page, "Equity", "xaxis")

    (x, y), dates, top = at(dates_shown(page)[1]), dates_shown(page), page.evaluate("scrollY")
    swipe(page, ((x - 50, y), (x - 50, y - 150)))
    page.wait_for_function("top => scrollY > top + 50", arg=top)
    assert dates_shown(page) == dates


def test_an_axis_fits_the_lines_that_are_not_hidden(show, scenario):
    run = scenario("subset")
    page = show(run)
    for name in ("Strategy, after costs", "Before costs"):
        entry = chart(settled(page), "Equity").locator(".traces", has_text=name)
        entry.click()
        expect(entry).to_have_css("opacity", "0.5")

    page.get_by_label("Period").select_option("2020")

    held = run.portfolio.buy_and_hold["2020"]
    room = (held.max() - held.min()) / 16
    expected = [held.min() - room, held.max() + room]
    assert axis_range(page, "Equity", "yaxis") == pytest.approx(expected, rel=1e-4)


def test_pointing_tells_of_the_whole_fit_in_force_and_of_the_position(show, scenario):
    run = scenario("plain criterion")
    page, stored = show(run), run.models.query("equation == 'A'")
    for fitted in stored["date"].unique()[-3:-1]:
        terms = stored[stored["date"] == fitted].set_index("term")["coefficient"]
        for day in (fitted, fitted + pd.offsets.Week(weekday=4)):
            title, *lines = tip_at(page, "Predictors through time", f"{day:%Y-%m-%d}")
            assert title.startswith(f"Fit of {fitted:%Y-%m-%d}: {len(terms)} term")
            shown = {line.split(": ")[0]: figure(line.split()[1]) for line in lines}
            assert shown == pytest.approx(terms.to_dict(), rel=0.01)

    day = run.positions.index[run.positions["A"] < 0][3]
    shares, weight = -run.positions.loc[day, "A"], run.weights.loc[day, "A"]
    tip = " ".join(tip_at(page, "Positions over prices", f"{day:%Y-%m-%d}"))
    assert f"Short {shares:,.6g} shares, {weight:.1%} of equity" in tip


def test_a_tap_on_a_day_leads_to_its_explanation(show, scenario):
    run = scenario("plain criterion")
    page = show(run, PHONE)
    trade = next(run.trades.query("symbol == 'B'")[3:].itertuples())
    day = run.equity.index[run.equity.index.get_loc(trade.date) - 1]

    page.touchscreen.tap(*place_of(page, "Equity", f"{day:%Y-%m-%d}"))
    page.get_by_role("link", name=f"Explain {day:%Y-%m-%d}").tap()
    page.get_by_role("button", name="B", exact=True).tap()
    page.reload()

    facts = rows_of(settled(page).locator(".explanation table").nth(1))
    assert facts["Order"][0].endswith(f" {abs(trade.quantity):,.6g} shares")
    assert facts["Its fill"][0].startswith(f"On {trade.date:%Y-%m-%d} at {trade.price:.6g}")
    *terms, total = (figure(cells[-1]) for cells in rows_of(page.locator(".terms")).values())
    forecast = run.signals.set_index(["date", "symbol"]).loc[(day, "B"), "forecast"]
    assert total == pytest.approx(100 * forecast, rel=1e-3)
    assert sum(terms) == pytest.approx(total, abs=0.002 * max(map(abs, terms)))
    page.get_by_label("Day after").tap()
    expect(page.locator(".explanation")).to_contain_text(f"The order of {day:%Y-%m-%d}")


def test_all_menus_follow_a_target_across_models_and_instruments(show, scenario):
    page = show(scenario("arma"))

    def chosen():
        titles = ("Positions over prices", "Predictors through time", "Coefficients", "Forecast")
        return [page.get_by_label(f"View of {title}").input_value() for title in titles]

    page.get_by_label("View of Positions over prices").select_option("C (for B)")
    assert chosen() == ["C (for B)", "B, arma", "B, arma", "B, arma"]
    expect(page.locator(".explanation h3").first).to_contain_text("C (for B)")

    page.get_by_label("View of Forecast").select_option("A, var")
    assert chosen() == ["A", "A, var", "var", "A, var"]


def test_the_heat_maps_of_a_sweep_all_show_the_measure_chosen(show, scenario):
    menus = show(scenario("sweep")).locator("#section-0 select")
    menus.first.select_option("Hit rate")
    assert [menu.input_value() for menu in menus.all()] == ["Hit rate", "Hit rate"]


def test_markup_in_symbols_stays_text_in_tables_labels_and_hovers(show, scenario):
    page = show(scenario("hostile"))

    assert page.locator("script:not([type])").count() == 2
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
        expect(prices.locator(".hoverlayer")).to_contain_text(symbol)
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
    fragment = scenario("sweep")._repr_html_()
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
