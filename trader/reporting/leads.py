"""The report of `trader leads`."""

from typing import Any

import numpy as np
import pandas as pd

from trader.reporting import figures
from trader.reporting.document import Block, Document, Figure, HeatMap, Section, Shaded, Tile, View
from trader.results.leads import FALSE_DISCOVERY_RATE, Leads
from trader.text.numbers import number, p_value, percent
from trader.text.terminal import Table

LEADS_DRAWN = 40
SERIES_IN_MAP = 40
COLOURS = {"tradable": figures.TEAL, "overnight": figures.BLUE}
# A t-ratio this large gets the full colour.
VIVID_T = 8.0


def leads_document(found: Leads) -> Document:
    page, leads = found.page(), found.leads
    # With no lead, the nearest misses show what noise looks like.
    drawn = leads[:LEADS_DRAWN] if len(leads) else found.tests[:3]
    tiles = [
        Tile("Leads", f"{len(leads):,}", f"of {len(found.tests):,} pairs tested"),
        Tile("Tradable", f"{(leads['timing'] == 'tradable').sum():,}", "before costs"),
        Tile("False discovery rate", percent(FALSE_DISCOVERY_RATE, 0), "at most, on average"),
    ]
    overview = [_map(found)]
    if len(leads):
        explained = " ".join(found.explanations(leads))
        overview = [
            _network(drawn),
            *overview,
            Block("The leads in figures", explained, found.table(leads)),
        ]
    details = [_responses(found, drawn), _variance_shares(drawn)]
    if len(found.inclusion):
        details.insert(0, _through_time(found, drawn))
    title = "Each lead" if len(leads) else "The strongest pairs"
    sections = [Section("Who leads whom", overview), Section(title, details)]
    return Document(page.title, page.verdict, tiles, found.data_notes, sections)


def _network(leads: pd.DataFrame) -> Block:
    names = list(dict.fromkeys(leads[["leader", "follower"]].to_numpy().ravel()))
    angles = np.pi / 2 - np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    places = dict(zip(names, np.exp(1j * angles), strict=True))
    widths = 1 + 3 * leads["t_ratio"].abs() / leads["t_ratio"].abs().max()
    arrows = [
        _arrow(places[lead.leader], places[lead.follower], lead.timing, width)
        for lead, width in zip(leads.itertuples(), widths, strict=True)
    ]
    x, y = np.cos(angles), np.sin(angles)
    labels = {"type": "scatter", "mode": "text", "text": figures.labels(names), "hoverinfo": "skip"}
    nodes = figures.points(x, y, "", figures.GREY, 12, hoverinfo="skip")
    hidden = {"visible": False, "fixedrange": True}
    figure = figures.chart(
        [nodes, labels | {"x": 1.25 * x, "y": 1.17 * y}],
        annotations=arrows,
        xaxis=hidden | {"range": [-1.6, 1.6]},
        yaxis=hidden | {"range": [-1.35, 1.35]},
        showlegend=False,
        height=figures.TALL,
    )
    caption = (
        "Each arrow runs from a leader to its follower, and is thicker for stronger evidence."
        " Green leads could be traded, blue ones fall overnight, and grey ones are neither."
    )
    return Block("The leads as arrows", caption, figure, half=True)


def _arrow(start: complex, end: complex, timing: str, width: float) -> dict[str, Any]:
    aside = 0.03j * (end - start) / abs(end - start)  # So that a lead each way shows as two.
    start, end = start + aside, end + aside
    return {
        "ax": start.real,
        "ay": start.imag,
        "x": end.real,
        "y": end.imag,
        "axref": "x",
        "ayref": "y",
        "text": "",
        "arrowhead": 2,
        "arrowwidth": width,
        "arrowcolor": COLOURS.get(timing, figures.GREY),
        "standoff": 9,
        "startstandoff": 9,
    }


def _map(found: Leads) -> Block:
    tests = {(pair.leader, pair.follower): pair for pair in found.tests.itertuples()}
    leaders, followers = (
        sorted(found.tests[role].unique()[:SERIES_IN_MAP]) for role in ("leader", "follower")
    )
    rows = [
        (leader, [_shaded(tests.get((leader, follower))) for follower in followers])
        for leader in leaders
    ]
    caption = (
        "How strongly each row's series predicts each column's: the t-ratio (coefficient over"
        " standard error) of its strongest lag. Outlined pairs are leads: they stay significant"
        " after allowing for the number of pairs tested."
    )
    if found.tests["leader"].nunique() > SERIES_IN_MAP:
        caption += f" It shows the {SERIES_IN_MAP} series that have the strongest pairs."
    half = len(followers) <= 8 and len(found.leads) > 0
    return Block("Every pair", caption, HeatMap("Leader", followers, rows), half=half)


def _shaded(pair: Any) -> Shaded:
    if pair is None:
        return Shaded()
    adjusted = p_value(pair.q_value)
    tip = f"{pair.leader} to {pair.follower}, lag {pair.lag}. Adjusted p-value: {adjusted}"
    strength = float(np.clip(pair.t_ratio / VIVID_T, -1, 1))
    return Shaded(number(pair.t_ratio, ".1f"), strength, tip, pair.q_value <= FALSE_DISCOVERY_RATE)


def _through_time(found: Leads, leads: pd.DataFrame) -> Block:
    noise = pd.Series(found.noise_level, found.inclusion.index)
    views: dict[str, View] = {
        _name(lead): figures.timeline(
            [
                figures.area(noise, "Noise", figures.GREY),
                figures.line(found.inclusion[lead.leader, lead.follower], "Lead", figures.BLUE, 2),
            ],
            figures.PERCENT,
        )
        for lead in leads.itertuples()
    }
    caption = (
        f"The subset VAR's probability of the lead in the {found.window:,} bars up to each date."
        " The grey band shows noise: 99% of pairs stay in it once every lead has been destroyed"
        " by flipping each day's signs at random."
    )
    return Block("Probability through time", caption, views, half=True)


def _responses(found: Leads, leads: pd.DataFrame) -> Block:
    by_pair = found.responses.set_index("period").groupby(["leader", "follower"])
    views: dict[str, View] = {
        _name(lead): _response(by_pair.get_group((lead.leader, lead.follower)))
        for lead in leads.itertuples()
    }
    caption = (
        "The follower's move in each period after a shock of one standard deviation to the leader"
        " alone, with its 95% band."
    )
    return Block("Impulse response", caption, views, half=True)


def _response(path: pd.DataFrame) -> Figure:
    band = figures.band(path["lower"], path["upper"], "95% band", figures.BLUE)
    return figures.chart(
        [*band, figures.line(path["response"], "Response", figures.BLUE, 2)],
        xaxis=figures.axis("d", "Periods after the shock"),
        yaxis=figures.axis(".3~g"),
        shapes=[figures.rule(y=0)],
    )


def _variance_shares(leads: pd.DataFrame) -> Block:
    rows = [
        [
            _name(lead),
            percent(lead.variance_share, 2),
            f"{percent(lead.variance_share_low, 2)} to {percent(lead.variance_share_high, 2)}",
        ]
        for lead in leads.itertuples()
    ]
    caption = (
        "The share of the follower's forecast error variance, over the shock's period and the"
        " next ten, that is due to shocks to the leader alone."
    )
    return Block("Variance shares", caption, Table(["Lead", "Share", "95% band"], rows))


def _name(lead: Any) -> str:
    return f"{lead.leader} to {lead.follower}"
