"""Runs the examples in the README, the docs and `config/`."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import trader
from docs.make_api import PAGE, reference
from tests.fake_yahoo import FakeYahoo
from tests.markets import simulate, trading_days, write_prices
from trader.config.reader import read_config
from trader.config.registry import model_keys
from trader.config.settings import Settings
from trader.config.validation import dotted_keys

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("sh")
def test_commands_succeed(cli, page):
    """Blocks marked `sh` need only the sample. Those marked `text` need a user's own things."""
    commands = re.findall(r"(?m)(?:^|&& )trader (.*)", "".join(blocks(page, "sh")))
    assert commands
    if page.name == "tutorial.md":
        write_prices(
            simulate(symbols=["SPY", "TLT", "GLD"], dates=trading_days(2000, "2017-01-03"))
        )
        Path("funds.toml").write_text(blocks(page, "toml")[0])
    for command in commands:
        assert cli(*(word for word in shlex.split(command, comments=True) if word != "--open")).out


@pages_with("python")
def test_python_examples_run(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert names["trader"] is trader


@pages_with("toml")
def test_configs_are_valid(page):
    for block in blocks(page, "toml"):
        assert read_config(tomllib.loads(block)).settings().model["kind"]


def test_the_readme_shows_what_the_sample_really_prints(cli):
    (shown,) = blocks(ROOT / "README.md", "console")
    figure = r"[-+]?\d[\d,]*\.?\d*"
    printed = "".join(cli("backtest").out.splitlines(True)[: shown.count("\n")])
    assert re.sub(figure, "", shown).split() == re.sub(figure, "", printed).split()
    # Another processor's rounding may settle a near-tie between two models the other way.
    ours, theirs = (
        [float(x.replace(",", "")) for x in re.findall(figure, text)] for text in (shown, printed)
    )
    assert ours == pytest.approx(theirs, rel=0.05, abs=0.02)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_the_api_reference_is_that_of_the_docstrings():
    """Remake it with: python docs/make_api.py"""
    assert PAGE.read_text("utf-8") == reference()


def test_every_setting_is_documented():
    manual = "".join(
        page.read_text("utf-8") for page in PAGES if page.parent.name == "docs" and page != PAGE
    )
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
    command = re.search(r"(?m)^# trader (.*)", path.read_text())[1].replace(
        "paper run", "paper step"
    )
    cli(*command.split(), "--set", "data.start=2016-01-04")
    (run,) = trader.runs()["run"]
    stored = trader.load(run)
    assert stored.name == read_config(path).settings().name
    assert stored.table("signals")["signal"].any()
