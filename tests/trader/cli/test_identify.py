import json

import numpy as np
import pandas as pd
import pytest
import typer
from scipy.signal import lfilter
from typer.testing import CliRunner

from models.arma.identification import identify_arma
from trader.cli.identify import identify
from trader.core.errors import InputError

NOISE = np.random.default_rng(0).standard_normal(300)
VALUES = lfilter([1], [1, -0.5, 0.6], NOISE).round(4)
PRICES = pd.DataFrame(
    {"Close": 100 * np.exp(np.append(0, VALUES / 100).cumsum()), "Volume": [*NOISE + 9, 9]},
    pd.bdate_range("2020-01-01", periods=301, name="Date"),
)


def lines(template, values=VALUES):
    return "".join(template.format(n=n, x=x) + "\n" for n, x in enumerate(values, 1))


@pytest.fixture
def run(tmp_path):
    def run(text, *options):
        path = tmp_path / "SPY.csv"
        path.write_text(text)
        app = typer.Typer()
        app.command()(identify)
        output = CliRunner().invoke(app, [str(path), *options], catch_exceptions=False).stdout
        return json.loads(output) if "--json" in options else " ".join(output.split())

    return run


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (lines("{x}"), []),
        ("value\n" + lines("{x}") + "\n\n", []),
        ("t,value\n" + lines("{n},{x}"), []),
        (lines("{n} {x}"), []),
        (lines("{n}.0,{x:E}"), []),
        (lines("{x}").replace("\n", "\n  \n", 3), []),
        (pd.Series(VALUES).to_csv(), []),
        ("Batch yields\nExported,2024\n\nt,value\n" + lines("{n},{x}"), []),
        ("t;value\n" + lines("{n};{x}").replace(".", ","), []),
        (lines("{x}").replace(".", ","), ["--set", "data.format.decimal=,"]),
        ("t,value\n0,\n" + lines("{n},{x}") + "301,NA\n", []),
        ("batch,a,b\n" + lines("B{n},7.5,{x}"), ["--column", "b"]),
        (lines("{x},7.5"), ["--column", "1"]),
        (PRICES[::-1].to_csv(), ["--log", "--difference", "1"]),
        (PRICES[1:].assign(Signal=VALUES).to_csv(), ["--column", "Signal"]),
        (
            pd.DataFrame({"AAA": NOISE, "BBB": VALUES + 50}, PRICES.index[1:]).to_csv(),
            ["--column", "BBB"],
        ),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_every_layout_gives_the_series_own_ranking(run, text, options):
    result, expected = run(text, "--json", *options), identify_arma(VALUES)
    assert (result["order"], result["length"]) == ([2, 0], 300)
    probabilities = [each["probability"] for each in result["classes"]]
    assert probabilities == pytest.approx(list(expected.candidates.probability), abs=1e-3)
    assert not result["needs_differencing"]


def test_text_ranks_the_classes_and_warns_of_nothing_on_a_sound_series(run):
    text = run("level\n" + lines("{x}"))
    assert text.startswith("level, 300 values: AR(2) Model Probability By classifier")
    assert text.endswith("finds no autocorrelation.")


def test_method_and_seed_reach_the_identification(run):
    result = run(lines("{x}"), "--method", "iteration", "--seed", "4", "--json")
    assert result["classes"] == [c._asdict() for c in identify_arma(VALUES, "iteration", 4).ranking]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (lines("{x}", NOISE.cumsum()), "needs differencing"),
        (PRICES.assign(Close=np.arange(301) + PRICES.Volume).to_csv(), "Try --difference 1"),
        (lines("{x}", NOISE), "probably white noise"),
        (lines("{x}", lfilter([1], [1, *[0] * 11, -0.7], NOISE)), "autocorrelated residuals"),
        (lines("{x}", np.sin(np.arange(300) / 3)), "did not converge"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_series_that_the_classes_do_not_suit_gets_a_warning(run, text, warning):
    assert warning in run(text)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n" + lines("{x},{x}"), [], r"\['a', 'b'\]. Pick one with --column"),
        ("a,b\n" + lines("{x},{x}"), ["--column", "c"], "Pick one with --column"),
        (lines("{x}").replace(".", ","), [], "decimal marks"),
        ("value\n" + lines("{x}").replace(".", ","), ["--column", "value"], "decimal marks"),
        (lines("{x}") + "NA\n" + lines("{x}"), [], "line 301: the value is missing"),
        (lines("{x}") + "oops\n", [], "line 301: 'oops' is not a finite number"),
        (lines("{n},{x}") + "301,1,5\n", [], "line 301: the row has more cells"),
        ("t,value\n" + lines("{n},"), [], r"columns of numbers are \['t'\]"),
        ("just words\n", [], "found no numbers"),
        (lines("{x}"), ["--log"], "has no logarithm"),
        (PRICES.set_axis(["AAA", "BBB"], axis=1).to_csv(), [], "holds AAA, BBB"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_unclear_file_is_refused_with_the_place_and_the_remedy(run, text, options, message):
    with pytest.raises(InputError, match=message):
        run(text, *options)


@pytest.mark.parametrize("first", ["1O.5", "0.3x", "#VALUE!"])
@pytest.mark.parametrize("heading", ["", "value\n"])
def test_a_garbled_first_value_is_no_heading(run, heading, first):
    with pytest.raises(InputError, match="neither a number nor a heading"):
        run(f"{heading}{first}\n{lines('{x}')}")
