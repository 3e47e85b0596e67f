import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import trading_days, write_config
from tests.shared import SHARED, needs_shared

CONFIG = {"model": {"lags": 2}}


def market(days=1000):
    """LEADER moves NIGHT before its next open, DAY after it, and LATER a day after that."""
    night, day = np.random.default_rng(0).normal(0, 0.007, (2, days, 4))
    leader = (night + day)[:, 0]
    night[1:, 1] += 0.3 * leader[:-1]
    day[1:, 2] += 0.3 * leader[:-1]
    night[2:, 3] += 0.3 * leader[:-2]
    close = 100 * np.cumprod((1 + night) * (1 + day), axis=0)
    return {
        name: pd.DataFrame(
            {"Open": (close / (1 + day))[:, i], "Close": close[:, i]}, trading_days(days)
        )
        for i, name in enumerate(["LEADER", "NIGHT", "DAY", "LATER"])
    }


def timings(found):
    return {
        (lead.leader, lead.follower): (lead.lag, lead.timing) for lead in found.leads.itertuples()
    }


def test_each_lead_is_placed_before_or_after_the_open():
    found = trader.leads(CONFIG, market())
    assert timings(found) == {
        ("LEADER", "NIGHT"): (1, "overnight"),
        ("LEADER", "DAY"): (1, "tradable"),
        ("LEADER", "LATER"): (2, "tradable"),
    }
    assert found.leads["effect_bps"].tolist() == pytest.approx([30] * 3, rel=0.3)
    assert found.inclusion["LEADER", "DAY"].median() > 0.5 > found.noise_level
    assert found.inclusion["DAY", "NIGHT"].median() < found.noise_level
    assert not Path("trader.db").exists()


def test_without_opens_a_lead_of_one_day_cannot_be_traded():
    closes = pd.DataFrame({name: bars["Close"] for name, bars in market().items()})
    assert timings(trader.leads(CONFIG, closes))["LEADER", "DAY"] == (1, "untradable")


def test_a_late_series_follows_nothing_and_the_hold_out_is_not_seen():
    config = CONFIG | {"data": {"delay": {"DAY": 1}}, "trading": {"holdout": "2021-01-04"}}
    found = trader.leads(config, market())
    assert "DAY" not in set(found.tests["follower"])
    assert str(found.span[1]) == "2020-12-31"


def test_a_followers_holidays_fake_no_longer_lag():
    frames = market()
    frames["NIGHT"] = frames["NIGHT"].drop(frames["NIGHT"].index[5::4])
    lead = trader.leads(CONFIG, frames).responses.query(
        "leader == 'LEADER' and follower == 'NIGHT'"
    )
    assert lead["lower"].iloc[0] > 0
    assert lead["lower"].iloc[1] < 0 < lead["upper"].iloc[1]


def test_the_command_prints_json_and_writes_a_report_in_which_names_stay_text(cli):
    frames = market()
    frames["<i>x"] = frames.pop("LEADER")
    config = write_config(frames, schedule={"window": 250})
    printed = json.loads(cli("leads", config, "--json", "-o", "leads.html").out)
    assert {(lead["leader"], lead["follower"]) for lead in printed["leads"]} == {
        ("<i>x", "NIGHT"),
        ("<i>x", "DAY"),
    }
    page = Path("leads.html").read_text("utf-8")
    assert "&lt;i&gt;x to DAY" in page
    assert "<i>x" not in page
    noise = cli("leads", config, "--set", "data.only=[NIGHT,LATER]", "-o", "leads.html").out
    assert "No lead was found" in noise


@needs_shared
def test_new_york_leads_tokyo_overnight():
    found = trader.leads({"data": {"files": [str(SHARED / "data/world/*.csv")]}})
    assert timings(found)["GSPC", "N225"] == (1, "overnight")
    assert ("N225", "GSPC") not in timings(found)
