import contextlib
import os
import re
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trader
from tests.markets import COMMAND, quick, simulate
from trader.config.overrides import apply_overrides
from trader.config.reader import read_config
from trader.config.registry import BUILT_IN, model_keys
from trader.config.settings import Settings
from trader.config.template import config_text
from trader.config.validation import dotted_keys
from trader.core.errors import InputError

KEYS = [*dotted_keys(Settings), *model_keys()]
VALUES = st.recursive(
    st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.dates()
    | st.sampled_from([*BUILT_IN, "ensemble", "x.py:Y"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "A", "lags"]), inner)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.b=1.5", {"a": {"b": 1.5}}),
        ("a=same-close", {"a": "same-close"}),
        ("a=2020-01-02", {"a": date(2020, 1, 2)}),
        ('a=[SPY,"X,Y",^GSPC]', {"a": ["SPY", "X,Y", "^GSPC"]}),
        ("a={^GSPC=SPY}", {"a": {"^GSPC": "SPY"}}),
        ('a."BRK.B".c=1', {"a": {"BRK.B": {"c": 1}}}),
        ('a."GC=F"=2', {"a": {"GC=F": 2}}),
    ],
)
def test_overrides_are_read_as_a_shell_leaves_them(text, expected):
    assert apply_overrides({}, [text]) == expected


@pytest.mark.parametrize("kind", [*BUILT_IN, "ensemble"])
def test_a_written_config_reads_back_as_the_same_settings(kind):
    raw = {
        "name": 'a "quoted"\nname',
        "data": {
            "files": ["é.csv"],
            "start": "2020-01-02",
            "format": {"columns": {"close": "Last"}},
        },
        "model": {"kind": kind},
        "trading": {"instruments": {"^GSPC": "SPY"}},
    }
    original = read_config(raw).settings()
    for pinned in (False, True):
        assert (
            read_config(tomllib.loads(config_text(original, "", pin_model=pinned))).settings()
            == original
        )


def test_init_writes_the_defaults_with_examples_that_are_valid_and_overwrites_nothing(cli):
    cli("init", "sample.toml")
    assert read_config("sample.toml").settings() == read_config(None).settings()
    uncommented = re.sub(r"(?m)^# (\w+ = )", r"\1", Path("sample.toml").read_text())
    assert read_config(tomllib.loads(uncommented)).settings().positions.volatility == 0.1
    assert "already exists" in cli("init", "sample.toml", code=2).err


def test_a_config_saved_on_windows_is_read_and_paths_start_from_its_folder():
    Path("sub").mkdir()
    Path("sub/my.toml").write_bytes(b'\xef\xbb\xbf[data]\r\nfiles = "A.csv"\r\n')
    found = read_config("sub/my.toml").settings()
    assert (found.name, found.data.files) == ("my", [str(Path("sub/A.csv").absolute())])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[data\n", "line 1"),
        ("name = 'x'".encode("utf-16"), "Save it as UTF-8"),
        (b"#" * 2_000_000, "too large"),
        (b"a=" + b"[" * 9000, "not valid TOML"),
        (b"a." * 500 + b"a=1", "nested over 20 levels"),
        (b"[model]\noptions=" + b"{a=" * 200 + b"1" + b"}" * 200, "nested over 20 levels"),
        (b"[data]\nstart = 04/04/2023", "year-month-day"),
        (b"[data]\nstart = 4.4.2023", "year-month-day"),
        (b"[data]\nstart = 2023-4-4", "year-month-day"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_config_says_why(content, message):
    Path("bad.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_config("bad.toml")


@pytest.mark.parametrize("written", ["04/04/2023", "4 April 2023", "20230404", '"2023-13-01"'])
def test_a_date_in_another_form_gets_the_remedy(cli, written):
    error = cli("backtest", "--set", f"trading.start={written}", code=2).err
    assert "trading.start" in error
    assert "year-month-day, such as" in error


def test_a_deeply_nested_override_is_refused(cli):
    assert "nested over" in cli("backtest", "--set", "model." + "a." * 2000 + "a=1", code=2).err


def test_no_control_character_in_a_name_reaches_the_terminal(cli):
    symbol = "A\x1b[2J\x9b"
    trader.backtest(quick(name="x\x1b]0;title\x07"), {symbol: simulate()["A"]})
    printed = [cli("runs"), cli("show", 1), cli("show", symbol, code=2)]
    for text in (each.out + each.err for each in printed):
        assert r"A\x1b[2J\x9b" in text
        assert not re.search("[\x1b\x07\x9b]", text)


@settings(max_examples=400, deadline=2000)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3))
def test_any_values_give_settings_that_round_trip_or_a_clear_error(values):
    with contextlib.suppress(InputError):
        found = read_config(None).settings(values)
        assert Settings.model_validate(found.model_dump(mode="json")) == found


@settings(max_examples=300, deadline=2000)
@given(st.sampled_from(KEYS), st.text('[]{}",.=1a \n\\\0~', max_size=20))
def test_any_override_gives_settings_or_a_clear_error(key, text):
    with contextlib.suppress(InputError):
        assert read_config(None, [f"{key}={text}"]).settings().name


def test_a_users_own_models_file_is_named_by_import_and_ignored_by_the_command():
    Path("models.py").write_text("raise SystemExit('the wrong one')")
    options = {"capture_output": True, "text": True, "env": os.environ | {"PYTHONPATH": "."}}
    imported = subprocess.run([sys.executable, "-c", "import trader"], **options)
    assert f"{Path('models.py').resolve()} hides" in imported.stderr
    assert (
        subprocess.run([COMMAND, "backtest", "--set", "model.kind=long"], **options).returncode == 0
    )


def test_help_imports_no_heavy_library():
    code = "import sys, trader.cli.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "pydantic", "sqlalchemy", "numba"} & set(loaded)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("stop_loss = 10%", "10% as 0.1"),
        ('stop_loss = "10%"', "10% as 0.1"),
        ("band = 1,5", "plain number"),
        ("whole_shares = True", "in lower case"),
        ("sides = long", "straight quotes"),
        (r'sides = "C:\Users"', "single quotes"),
        ("band =\xa00", "non-breaking"),
        ("[positions]", "only once"),
        ("volatility = true", "positions.volatility takes a number"),
    ],
)
def test_a_slip_in_a_config_gets_its_own_remedy(line, remedy):
    Path("slip.toml").write_text(f"[positions]\n{line}\n", "utf-8")
    with pytest.raises(InputError, match=remedy):
        read_config("slip.toml").settings()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.end=2023-04-30T10:00:00", "such as 2023-04-30, without a time."),
        ("data.end=1023-04-30", "data.end = 1023-04-30: the year must be from 1700"),
        ("data.declare.A.04/04/2023=bad", "data.declare.A.04/04/2023: write a date as year-"),
        ("data.declare.A.2023-04-04=2", "a split as new:old shares"),
        ("data.delay.BRK.B=1", 'in quotes, as in "BRK.B"'),
        ("data.transform=level", "as in { NAME = value }"),
        ("data.format.columns.close=[1]", "data.format.columns.close = [1]: write one name"),
        ("name=", "it cannot be empty"),
        ("schedule.window=250.5", "write one whole number"),
        ("schedule.window=0", "it must be at least 1."),
        ("positions.weights.A=true", "positions.weights.A takes a number"),
        ("model={kind=ensemble,members=[var]}", "list at least 2"),
    ],
)
def test_a_slip_in_an_override_gets_one_line_with_the_remedy(override, message):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        read_config({}, [override]).settings()
    assert "\n" not in str(raised.value)


def test_symbols_may_be_typed_without_brackets_or_quotes():
    overrides = ["data.symbols=SPY, QQQ", "trading.targets=SPY,QQQ", "trading.benchmark=7203"]
    found = read_config({}, overrides).settings()
    assert found.data.symbols == found.trading.targets == ["SPY", "QQQ"]
    assert found.trading.benchmark == "7203"
