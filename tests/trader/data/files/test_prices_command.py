import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from trader.cli.prices import prices
from trader.core.errors import InputError


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "B.csv").write_text("Date,Close,Volume\n05/02/2024,0.30000000000000004,7\n")
    (tmp_path / "A.csv").write_text("Date,Open,Close\n2024-02-06,1,2\n2024-02-01,3,4\n")
    app = typer.Typer()
    app.command()(prices)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_files_are_printed_as_one_csv_oldest_first(run):
    assert run("B.csv", "A.csv", "--set", "data.format.date_order=dmy").splitlines() == [
        "date,symbol,open,high,low,close,adj_close,volume",
        "2024-02-01,A,3.0,,,4.0,,",
        "2024-02-05,B,,,,0.30000000000000004,,7.0",
        "2024-02-06,A,1.0,,,2.0,,",
    ]


def test_json_has_null_for_missing_values_and_follows_the_column_map(run):
    first = json.loads(run("A.csv", "--json", "--set", "data.format.columns.close=Open"))[0]
    assert (first["date"], first["close"], first["high"]) == ("2024-02-01", 3, None)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.lags=3", "only data.format"),
        ("data.format.decimals=,", "Did you mean data.format.decimal?"),
        ("data.format.date_order=dym", "date_order = dym: .*'dmy'"),
        ("data.format.timezone=Tokyo", "not a time zone"),
        ("data.format.encoding=klingon", "not an encoding"),
    ],
)
def test_bad_setting_is_named(run, setting, message):
    with pytest.raises(InputError, match=message):
        run("A.csv", "--set", setting)


def test_format_settings_import_without_pandas():
    code = "import sys, trader.config.file_format; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
