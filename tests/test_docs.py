"""Runs the examples in the README, the docs and `config/`."""

import re
import shlex
import shutil
import textwrap
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import trader
from docs import make_api
from tests.fake_yahoo import FakeYahoo
from tests.markets import simulate, trading_days, write_prices
from tests.shared import SHARED, needs_shared
from trader.config.reader import read_config
from trader.config.registry import model_keys
from trader.config.settings import Settings
from trader.config.validation import dotted_keys

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
MANUAL = [page for page in PAGES if page != make_api.PAGE]  # test_api_reference.py has that one
LINK = r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)'
FUNDS = ["SPY", "TLT", "GLD"]
FIGURE = r"[-+]?\d[\d,]*(?:\.\d+)?"


def blocks(page, language):
    found = re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text(encoding="utf-8"))
    return [textwrap.dedent(block) for block in found]


def pages_with(language, but=()):
    pages = [page for page in MANUAL if blocks(page, language) and page not in but]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_commands(cli, page):
    """Run the `sh` blocks, and return what they print. `text` blocks need a user's own things."""
    commands = re.findall(r"(?m)^trader (.*)", "".join(blocks(page, "sh")))
    printed = [
        cli(*(word for word in shlex.split(command, comments=True) if word != "--open")).out
        for command in commands
    ]
    assert printed
    assert all(printed)
    return "".join(printed)


def assert_quotes_are_real(page, printed):
    """Each `console` block is part of what was printed, however its lines are wrapped."""
    printed = " ".join(printed.replace("─", "-").split())
    for quote in blocks(page, "console"):
        words = re.split(FIGURE, " ".join(quote.replace("─", "-").split()))
        found = re.findall(f"({FIGURE})".join(map(re.escape, words)), printed)
        # Another processor's rounding may settle a near-tie between two models the other way.
        quoted = pytest.approx(numbers(re.findall(FIGURE, quote)), rel=0.05, abs=0.02)
        assert any(numbers(figures) == quoted for figures in found), (quote, printed)


def numbers(figures):
    return [float(figure.replace(",", "")) for figure in figures]


@pages_with("sh", but=[README, TUTORIAL])
def test_commands_succeed(cli, page):
    run_commands(cli, page)


def test_the_readme_shows_what_the_sample_really_prints(cli):
    assert blocks(README, "console")
    assert_quotes_are_real(README, run_commands(cli, README))


def test_the_tutorial_runs_on_any_prices(cli):
    write_prices(simulate(symbols=FUNDS, dates=trading_days(2000, "2017-01-03")))
    Path("funds.toml").write_text(blocks(TUTORIAL, "toml")[0])
    run_commands(cli, TUTORIAL)


@needs_shared
def test_the_tutorial_shows_what_real_prices_print(cli):
    for fund in FUNDS:
        shutil.copy(SHARED / f"data/etfs/{fund}.csv", ".")
    Path("funds.toml").write_text(blocks(TUTORIAL, "toml")[0])
    assert blocks(TUTORIAL, "console")
    assert_quotes_are_real(TUTORIAL, run_commands(cli, TUTORIAL))


@pages_with("python")
def test_python_examples_run(page):
    exec("\n".join(blocks(page, "python")), {})


def test_the_model_that_contributing_shows_forecasts():
    names = {}
    exec(blocks(ROOT / "CONTRIBUTING.md", "python")[0], names)
    model, returns = names["Mean"](), pd.DataFrame({"A": [0.01, 0.03, -0.01, 0.05]})
    assert model.forecast(model.fit(returns), returns).item() == pytest.approx(0.01)


@pages_with("toml")
def test_configs_are_valid(page):
    for block in blocks(page, "toml"):
        read_config(tomllib.loads(block)).settings()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(LINK, page.read_text("utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_every_setting_is_documented():
    manual = "".join(page.read_text("utf-8") for page in MANUAL if page.parent.name == "docs")
    names = {
        key.rpartition(".")[2] for key in [*dotted_keys(Settings), *model_keys()] if "." in key
    }
    assert {name for name in names if not re.search(rf"[`.]{name}`|\b{name} =", manual)} == set()


@pytest.mark.parametrize(
    "path", sorted((ROOT / "config").glob("*.toml")), ids=lambda path: path.name
)
def test_example_configs_run(cli, path, monkeypatch, tmp_path, set_clock):
    shutil.copytree(path.parent, "config")
    yahoo = FakeYahoo().install(monkeypatch, tmp_path)
    for symbol, frame in simulate(320, read_config(path).settings().data.symbols).items():
        yahoo.set(symbol, frame["Close"])
    set_clock("2019-04-11 12:00")
    command = re.search(r"(?m)^# trader (.*)", path.read_text())[1]
    cli(*command.replace("paper run", "paper step").split(), "--set", "data.start=2016-01-04")
    (run,) = trader.runs()["run"]
    stored = trader.load(run)
    assert stored.name == read_config(path).settings().name
    assert stored.table("signals")["signal"].any()
