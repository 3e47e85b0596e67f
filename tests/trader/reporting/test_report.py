"""What reports say, and how their files are written."""

import html
import os
import re
import stat
from pathlib import Path

import numpy as np
import pytest

import trader
from tests.markets import simulate, trading_days
from tests.trader.reporting.scenarios import (
    HOSTILE,
    SCENARIOS,
    account,
    backtest,
    closes,
    custom_kind,
    sweep,
)
from trader.analysis.wording import SAME_CLOSE
from trader.reporting import execution, latest_model, predictors, sweep_equity
from trader.reporting.document import Figure, built
from trader.reporting.figures import label
from trader.reporting.glossary import MEANINGS
from trader.reporting.privacy import without_folders
from trader.reporting.report import build_document

HEAD_OF_FIRST_RELEASE = (
    '<!doctype html>\n<html lang="en">\n<head>\n<meta http-equiv="Content-Security-Policy" content='
    "\"default-src 'none'; script-src &#39;sha256-AA=&#39;; style-src 'unsafe-inline';"
    ' img-src data: blob:">'
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def words(run):
    return page_words(trader.report(run))


def page_words(path):
    """What a reader sees, apart from the charts."""
    page = path.read_text(encoding="utf-8")
    body = re.sub("<script.*?</script>", "", page[page.index("<main>") : page.index("</main>")])
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def blocks(run):
    sections = map(built, build_document(run).sections)
    return {each.title: each for section in sections for each in section.blocks}


def views(block):
    return {choice.label: view for choice, view in block.choices.items()}


def traces(block, view=""):
    return {trace.get("name"): trace for trace in views(block)[view].traces}


@pytest.mark.parametrize("name", SCENARIOS)
def test_any_run_gives_its_verdict_first_and_its_settings_last(scenario, name):
    run = scenario(name)
    text = words(run)
    assert text.startswith(" ".join(run.page().title.split()))
    top = text[: len(run.page().title + run.page().verdict) + 50]
    assert all(part in top for part in re.split(r"\.\s+", run.page().verdict.replace("`", "")))
    assert f"window={run.settings.schedule.window}" in text or "sweep" in name
    assert f"numpy {np.__version__}" in text[-300:]
    assert not re.search(r"\b(nan|inf|None|NaT)\b", text)


@pytest.mark.parametrize("name", ["subset", "sweep", "comparison", "account"])
def test_every_chart_says_how_to_read_it(scenario, name):
    charts = [
        block
        for block in blocks(scenario(name)).values()
        if any(isinstance(view, Figure) for view in block.choices.values())
    ]
    assert charts
    assert all(block.caption for block in charts)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("no trades", "No trades were made."),
        ("one week", "Too short to judge, at 5 days."),
        ("ruin", "Ruined: the account lost all its equity"),
        ("custom", "fit failed: Mean, line 11: ValueError: <b>no fit</b>"),
        ("same-close", SAME_CLOSE),
        ("sweep", f"In 4 runs: {SAME_CLOSE}"),
        ("sweep", "not run"),
        ("changed account", "it is not replayed at other fills or costs"),
    ],
)
def test_an_awkward_run_says_what_is_awkward(scenario, name, expected):
    assert expected in words(scenario(name))


def test_a_few_days_sharpe_ratio_is_kept_out_of_the_headline(scenario):
    run = scenario("one week")
    tiles = {tile.label: tile.value for tile in build_document(run).tiles}
    assert abs(run.metrics["sharpe"]) > 5
    assert tiles["Sharpe ratio"] == "-"


def test_a_heat_map_puts_each_cell_under_its_settings(scenario):
    run = scenario("sweep")
    maps = [each for each in build_document(run).sections[0].blocks if "same-close" in each.title]
    grid = maps[0].views["Total return"]
    cells = run.cells.set_index(["schedule.window", "model.lags", "trading.fill"])
    expected = cells.loc[(60, 2, "same-close"), "total_return"]
    assert dict(grid.rows)["60"][grid.columns.index("2")].text == f"{expected:+.1%}†"


def test_each_fill_is_drawn_as_its_own_backtest_would_be(scenario):
    drawn = traces(blocks(backtest())["Equity by when orders fill"])
    (name,) = (name for name in drawn if name.startswith("same-close (untradable)"))
    np.testing.assert_allclose(drawn[name]["y"], scenario("same-close").pnl["equity"], rtol=1e-5)


def test_equity_before_costs_is_that_of_a_free_backtest():
    charged = backtest(costs={"commission_bps": 5, "per_order": 2, "borrow_rate": 0.1})
    drawn = traces(blocks(charged)["Equity"], "Linear")
    assert charged.equity.iloc[-1] < 0.9 * drawn["Before costs"]["y"][-1]
    # Refunding each day's costs does not resize the open positions, as a real backtest would.
    np.testing.assert_allclose(drawn["Before costs"]["y"], backtest().pnl["equity"], rtol=2e-3)
    np.testing.assert_allclose(
        drawn["Strategy, after costs"]["y"], charged.pnl["equity"], rtol=1e-5
    )


def mapped_terms(run, target):
    (heat,) = views(blocks(run)["Predictors through time"])[target].traces
    fits = heat["fits"]
    keys = zip(fits["dates"][fits["fit"]], np.array(heat["names"])[fits["term"]], strict=True)
    return dict(zip(keys, fits["value"], strict=True))


def test_the_predictor_map_holds_every_term_of_every_fit(scenario, monkeypatch):
    run = scenario("plain criterion")
    stored = run.models.query("equation == 'A'").set_index(["date", "term"])["coefficient"]
    monkeypatch.setattr(predictors, "MOST_ROWS", 3)
    assert mapped_terms(run, "A") == pytest.approx(stored.to_dict(), rel=0.01)


def test_a_map_without_room_has_the_latest_fits_whole_and_says_so(scenario, monkeypatch):
    run = scenario("plain criterion")
    every = mapped_terms(run, "A")
    monkeypatch.setattr(predictors, "MOST_TERMS", 80)
    first = min(day for day, _ in mapped_terms(run, "A"))
    assert first > min(day for day, _ in every)
    assert mapped_terms(run, "A") == {key: each for key, each in every.items() if key[0] >= first}
    assert f"from {first:%Y-%m-%d} on" in blocks(run)["Predictors through time"].caption


def test_an_averaged_fit_shows_its_likely_terms_and_not_its_tiny_ones(scenario):
    run = scenario("subset")
    assert {term for _, term in mapped_terms(run, "A")} < set(run.models["term"])
    first = views(blocks(run)["Most probable terms"])["subset-var"].rows[0]
    assert first[:4] == ["A", "B(1)", "yes", "100%"]


def test_a_large_run_is_replayed_over_its_latest_days(scenario, monkeypatch):
    monkeypatch.setattr(execution, "DAYS_REPLAYED", 50)
    run = backtest()
    start = run.equity.index[-50].date()
    later = backtest(trading={"start": start, "fill": "next-close"})
    lines = traces(blocks(run)["Equity by when orders fill"])
    (drawn,) = (each for name, each in lines.items() if name.startswith("next-close"))
    np.testing.assert_allclose(drawn["y"], later.equity, rtol=1e-5)


def test_a_large_sweep_reads_the_equity_of_a_sample_from_best_to_worst(scenario, monkeypatch):
    run = scenario("sweep")
    monkeypatch.setattr(sweep_equity, "RUNS_READ", 5)
    drawn = list(traces(blocks(run)["Equity of the combinations"], "Linear"))
    assert len(drawn) == 6
    assert drawn[3].startswith(run.ranked[-1].label)
    assert drawn[-1].startswith(f"Best: {run.best.label}")


def test_a_sweep_over_targets_is_titled_and_ranked_as_its_verdict_is(scenario):
    run = sweep({"trading.targets": ["B", "C", "A"]}, simulate(200, "ABC", lead=0.8))
    winner = run.cells.sort_values("sharpe").iloc[-1]
    assert winner["trading.targets"] == "A"
    assert ": A, " in build_document(run).title
    ranking = blocks(run)["3 runs, best first"].views.rows
    assert [int(row[0]) for row in ranking] == [each.stored.id for each in run.ranked]


def test_a_rebalanced_benchmark_and_weekly_bars_are_called_what_they_are(scenario):
    assert "buy-and-hold" not in words(scenario("subset")).lower()
    assert "Rebalanced monthly" in traces(blocks(scenario("subset"))["Equity"], "Linear")
    assert not re.search(r"\d (trading )?days|Days held", words(scenario("weekly")))


def test_every_headline_figure_is_explained_where_it_stands(scenario):
    for name in ("subset", "sweep", "account"):
        text = words(scenario(name))
        for tile in build_document(scenario(name)).tiles:
            assert f"{tile.value} {tile.detail} {MEANINGS[tile.label]}" in text


def test_stored_runs_are_reported_side_by_side(cli):
    first, second = backtest(), backtest(model={"lags": 2})
    assert "report-1-2.html" in cli("report", 1, 2).out
    assert "model.lags 1 2" in words([first, 2])
    drawn = traces(blocks(trader.compare_runs(1, 2))["Equity"], "Linear")["Run 2"]
    np.testing.assert_allclose(drawn["y"], second.equity / 100_000, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("/home/ann/My Prices/A.csv, line 3: 04/04/2023", "A.csv, line 3: 04/04/2023"),
        (r"Cannot read 'C:\Users\Ann Lee\A.csv'", "Cannot read 'A.csv'"),
        ("/a/x.csv has 1/2 and /b/c/y.csv too", "x.csv has 1/2 and y.csv too"),
        ("BTC/USD, /ES, /NQ and MSE / zero", "BTC/USD, /ES, /NQ and MSE / zero"),
    ],
)
def test_folders_are_taken_out_of_text(text, public):
    assert without_folders(text) == public


def test_a_published_page_tells_of_a_failure_without_folders_and_of_a_pause_and_a_close(
    cli, set_clock
):
    set_clock("2018-07-03 01:00")
    config, dates = account(3, paper={"report": "page.html"})
    step = ("paper", "step", config, "--as-of", dates[125].date())
    prices = Path("A.csv").read_bytes()

    Path("A.csv").write_text("junk", encoding="utf-8")
    cli(*step, code=2)
    assert re.search("failed.*A.csv", page_words(Path("page.html")))
    assert Path.cwd().name not in Path("page.html").read_text(encoding="utf-8")

    Path("A.csv").write_bytes(prices)
    for command, status in (("pause", "paused"), ("resume", "active"), ("close", "closed")):
        cli("paper", command, config)
        cli(*step)
        text = page_words(Path("page.html"))
        assert f"({status})" in text
        assert ("is paused" in text) == (status == "paused")
    assert "Orders for" not in text


def test_an_account_past_the_end_of_its_data_has_ended_and_has_no_orders():
    config, dates = account(6, data={"end": trading_days(240)[125].date()})

    text = words(trader.paper.status(config))

    assert f"(ended): var trading A, B, {dates[120]:%Y-%m-%d} to {dates[125]:%Y-%m-%d}" in text
    assert "The account has ended." in text
    assert not re.search("due|out of date|Orders for", text)


def test_a_tiny_loss_is_shown_as_a_loss_and_never_as_zero():
    prices = closes(trading_days(40))
    prices.loc[prices.index[-1], "A"] = prices["A"].iloc[-5] * (1 - 0.0004974)
    start = {"start": prices.index[-5].date(), "fill": "same-close"}
    run = backtest(prices, model={"kind": "long"}, trading=start)

    text = words(run)

    assert run.equity.iloc[-1] == pytest.approx(100_000 - 49.74)
    assert "Total return -0.05% Benchmark -0.05%" in text
    assert not re.search(r"[+-]0\.0+%", text)
    (year,) = views(blocks(run)["Monthly returns"])[""].rows
    assert year[1][-1].text == "-0.05"


def test_a_chart_names_no_folder():
    assert label("/home/ann/models/mean.py:Mean") == "mean.py:Mean"


def test_the_first_forecast_drawn_is_the_one_that_was_traded(scenario):
    run = scenario("subset")
    day = run.history.retrainings["date"].max()
    traded = run.signals.set_index(["date", "symbol"]).loc[(day, "A"), "forecast"]
    drawn = traces(blocks(run)["Forecast"], "A")
    assert traded != 0
    assert drawn["Forecast"]["y"][0] == pytest.approx(traded, rel=1e-3)
    after = run.prices.query("symbol == 'A' and date > @day")["change"].iloc[0]
    assert drawn["Actual"]["y"][drawn["Actual"]["x"] == 1] == pytest.approx(after, rel=1e-3)


def test_each_member_of_an_ensemble_is_examined(scenario):
    names = ["A, arma", "A, arma-garch", "A, xgboost-var", "A, var, member 5", "A, var, member 6"]
    assert list(views(blocks(scenario("ensemble"))["Residuals"])) == names


def test_failed_fits_get_a_row_of_the_map(scenario):
    run = scenario("custom")
    failed = [stored.error is not None for _, stored in run.stored_fits()]
    (view,) = blocks(run)["Predictors through time"].views.values()
    assert 0 < sum(failed) < len(failed)
    assert view.traces[1]["z"][-1].tolist() == failed


def test_a_changed_account_is_not_replayed_and_its_new_model_is_examined(scenario):
    shown = blocks(scenario("changed account"))
    assert "Equity by when orders fill" not in shown
    assert "Equity by when orders fill" in blocks(scenario("account"))
    assert list(traces(shown["Equity"], "Linear")) == [
        "Rebalanced monthly",
        "Before costs",
        "Strategy, after costs",
    ]
    assert "Residuals" in shown


def test_a_fit_of_an_earlier_version_is_still_examined(scenario, monkeypatch):
    run = scenario("same-close")
    monkeypatch.setattr(trader.VAR, "version", trader.VAR.version + 1)
    assert label("95% band") in traces(blocks(run)["Forecast"], "A")


def test_a_model_too_large_to_bootstrap_points_to_the_fit_command(scenario, monkeypatch):
    monkeypatch.setattr(latest_model, "MOST_POSSIBLE_TERMS", 5)
    assert "trader fit examines it" in words(scenario("subset"))


@pytest.mark.parametrize("as_member", [False, True])
def test_a_users_forecaster_is_never_run(as_member):
    model = {"kind": custom_kind()}
    if as_member:
        model = {"kind": "ensemble", "members": [model["kind"], "var"]}
    run = backtest(model=model)
    account(3, model=model)
    Path("ran").unlink()

    for name in (run.run, HOSTILE[0]):
        assert "never runs your own forecaster" in words(name)

    assert not Path("ran").exists()
    assert ("Residuals" in blocks(run)) == as_member


def test_an_account_is_ranked_from_cached_fits_or_not_at_all(monkeypatch):
    config, _ = account(3)
    with monkeypatch.context() as patch:
        patch.setattr(
            trader.VAR, "fit_values", lambda *_: pytest.fail("The report fitted a model.")
        )
        assert "not ranked" in words(HOSTILE[0])
    rank = trader.paper.status(config).expectation["rank"]
    assert f"better than {rank:.0%} of" in words(HOSTILE[0])


def test_a_cell_says_that_it_is_one_of_many():
    assert "one of the runs of a sweep" in words(sweep({"model.lags": [1, 2]}).cell(1))


def test_twenty_years_of_thirty_targets_stay_under_8_mb():
    prices = simulate(5070, [f"S{number}" for number in range(30)], dividends=False)
    run = backtest(
        prices,
        schedule={"window": 40, "retrain_every": 20},
        trading={"targets": "all"},
        costs={"commission_bps": 0.1},
    )
    assert trader.report(run).stat().st_size < 8_000_000


@pytest.mark.parametrize("name", ["hostile", "hostile sweep", "account"])
def test_markup_in_names_is_escaped_in_reports_and_notebooks(scenario, name):
    run = scenario(name)
    page, fragment = trader.report(run).read_text(encoding="utf-8"), run._repr_html_()
    assert html.escape(HOSTILE[0]) in fragment
    assert not any(markup in page for markup in HOSTILE[:3])
    assert "<script" not in fragment
    assert "<a " not in fragment


def test_the_command_writes_a_file_named_for_the_run(cli):
    run = backtest()
    assert "report-1.html" in cli("report", run.run).out
    assert Path("report-1.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_a_run_held_in_memory_has_a_report():
    run = trader.backtest({"model": {"kind": "long"}}, simulate(300), db=None, jobs=1)
    assert "long trading A" in words(run)


@posix_only
def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(scenario):
    before = os.umask(0o022)
    try:
        path = trader.report(scenario("one day"), "page.html")
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
    path.chmod(0o640)
    assert stat.S_IMODE(trader.report(scenario("one day"), path).stat().st_mode) == 0o640


@posix_only
def test_a_reader_of_the_old_page_is_not_disturbed_and_a_link_is_followed(scenario):
    old = trader.report(scenario("one week"), "real.html").read_text(encoding="utf-8")
    Path("link.html").symlink_to("real.html")
    with Path("real.html").open(encoding="utf-8") as reader:
        trader.report(scenario("one day"), "link.html")
        assert reader.read() == old
    assert Path("link.html").is_symlink()
    assert Path("real.html").read_text(encoding="utf-8") != old


def test_a_failed_write_leaves_the_old_page_and_no_draft(scenario, monkeypatch):
    def disk_full(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    run = scenario("one day")
    old = trader.report(run, "page.html").read_bytes()
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(trader.InputError, match=r"page\.html: No space left"):
        trader.report(run, "page.html")
    assert [(each.name, each.read_bytes()) for each in Path().iterdir()] == [("page.html", old)]


def test_only_an_earlier_report_is_overwritten(cli):
    config, _ = account(1)
    cli("db", "backup", "backup.html")
    Path("index.html").write_text("<!doctype html>\n<title>My site</title>", encoding="utf-8")
    for name in (config, "A.csv", "backup.html", "index.html"):
        before = Path(name).read_bytes()
        assert "is not a report" in cli("report", 1, "-o", name, code=2).err
        assert Path(name).read_bytes() == before

    Path("old.html").write_text(HEAD_OF_FIRST_RELEASE, encoding="utf-8")
    assert "Account" in page_words(trader.report(1, "old.html"))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("absent/page.html", "there is no folder absent"),
        ("trader.db", "is not a report"),
        ("trader.db-wal", "a part of a database"),
        (".", "is not a file"),
    ],
)
def test_a_bad_output_is_refused_and_the_database_survives(output, message):
    run = backtest()
    with pytest.raises(trader.InputError, match=message):
        trader.report(run.run, output)
    assert trader.load(run.run).metrics == run.metrics
