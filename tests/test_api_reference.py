"""docs/api.md is current and complete, and the examples in its docstrings run."""

import contextlib
import inspect
import re
import shutil

import backtrader as bt
import pandas as pd
import pytest

import trader
from docs.make_api import PAGE, examples, reference, returned_classes, sections
from tests.fake_alpaca import FakeAlpaca
from tests.markets import simulate, trading_days, with_ranges, write_config
from tests.test_docs import MANUAL, blocks

LISTED = {name: each for section in sections().values() for name, each in section.items()}
SHARED_ARGUMENTS = {"config", "prices", "db", "jobs"}  # explained at the top of the page
BARS = with_ranges(simulate(symbols=["SPY", "QQQ"], dates=trading_days(320, "2023-06-01")))
DAYS = BARS["SPY"].index.date


@pytest.fixture(scope="module")
def assumed_folder(tmp_path_factory):
    """The files, the run and the account that the page's introduction says the examples assume."""
    folder = tmp_path_factory.mktemp("examples")
    with contextlib.chdir(folder):
        config = write_config(BARS, "etfs.toml", trading={"start": DAYS[260]})
        trader.annotate(trader.backtest(config), name="baseline")
        trader.paper.step(config, as_of=DAYS[-5])
    return folder


@pytest.mark.parametrize("name", [name for name, each in LISTED.items() if examples(each)])
def test_the_examples_run(name, assumed_folder, monkeypatch):
    shutil.copytree(assumed_folder, ".", dirs_exist_ok=True)
    closes = pd.DataFrame({symbol: bars["Close"] for symbol, bars in BARS.items()})
    names = {"trader": trader, "bt": bt, "returns": closes.pct_change()[1:], "bars": BARS["SPY"]}
    broker = FakeAlpaca(closes).install(monkeypatch)
    broker.set_time(DAYS[-4], "10:00")
    try:
        exec("\n".join(examples(LISTED[name])), names)
    finally:
        broker.stop()


@pytest.mark.parametrize("name", sections()["Functions"])
def test_a_function_has_its_arguments_its_result_and_an_example(name):
    text = inspect.getdoc(LISTED[name])
    arguments = set(inspect.signature(LISTED[name]).parameters) - SHARED_ARGUMENTS
    assert {each for each in arguments if f"`{each}`" not in text} == set()
    assert set(returned_classes(LISTED[name])) <= {*LISTED, "None", "DataFrame", "Path"}
    assert examples(LISTED[name])


def test_every_class_and_model_argument_is_described():
    for name, each in LISTED.items():
        assert each.__doc__, name
        assert not each.__doc__.startswith(f"{name}("), "This is a dataclass's default docstring"
    assert "| None |" not in reference()


def test_every_attribute_that_an_example_uses_is_in_the_reference():
    code = [
        block for page in MANUAL if page.parent == PAGE.parent for block in blocks(page, "python")
    ]
    code += [block for each in LISTED.values() for block in examples(each)]
    used = set(re.findall(r"\.(\w+)", "".join(code)))
    ours = {
        name
        for each in LISTED.values()
        for base in getattr(each, "__mro__", [])
        if base.__module__.startswith(("trader", "models"))
        for name in [*vars(base), *inspect.get_annotations(base)]
    }
    described = set(re.findall(r"[`.](\w+)[`(=]", re.sub(r"(?s)```.*?```", "", reference())))
    assert used & ours - described - {"__init__"} == set()


def test_the_page_is_that_of_the_docstrings():
    """Remake it with: python docs/make_api.py"""
    assert PAGE.read_text("utf-8") == reference()
