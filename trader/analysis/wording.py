"""A run's summary in words and rows, the same for the terminal, notebooks and reports."""

import math
from collections.abc import Iterator

from strategies.rules import BASIS_POINT
from trader.analysis.portfolio import LEAST_COST_BPS
from trader.analysis.significance import SIGNIFICANCE
from trader.analysis.verdict import VERDICT_PERIODS, Finding, Summary
from trader.config.settings import Settings, model_label
from trader.text.numbers import listed, money, number, p_value, percent, plural, signed_percent
from trader.text.terminal import Table

SAME_CLOSE = "same-close fills are untradable: they use the very close that made the signal."
FINDINGS: dict[Finding, str] = {
    "edge": "An edge",
    "exposure": "Market exposure, not skill",
    "costs": "Eaten by costs",
    "untradable": "Untradable",
    "loss": "A loss",
    "luck": "No evidence of an edge",
    "too-short": "Too short to judge",
    "no-trades": "No trades were made",
}
FILLED = {
    "next-open": "at the next open",
    "next-close": "at the next close",
    "same-close": "at the signal's own close",
    "last-close": "at the last close before prices stopped",
    "ruin": "on ruin",
}
# Smaller shares are not worth a note.
NOTABLE_SHARE = 0.01
MANY_TRADES, LARGE_SHARE = 10, 0.2
SUSPECT_SHARPE = 4


def benchmark_name(settings: Settings) -> str:
    if settings.trading.benchmark:
        return f"Holding {settings.trading.benchmark}"
    return "Buy-and-hold" if len(settings.traded) == 1 else "Rebalanced monthly"


def benchmark_phrase(settings: Settings) -> str:
    """`benchmark_name`, for the middle of a sentence."""
    if settings.trading.benchmark:
        return f"holding {settings.trading.benchmark}"
    return "buy-and-hold" if len(settings.traded) == 1 else "the targets rebalanced monthly"


def period_name(periods_per_year: int) -> str:
    """What one bar spans."""
    names = {52: "week", 26: "fortnight", 12: "month", 4: "quarter", 1: "year"}
    return "day" if periods_per_year > 200 else names.get(periods_per_year, "period")


def headline(settings: Settings, summary: Summary) -> str:
    trading, every = settings.trading, settings.schedule.retrain_every
    targets = [
        target if target == traded else f"{traded} (on {target}'s forecast)"
        for target, traded in zip(trading.targets, settings.traded, strict=True)
    ]
    period = period_name(summary["periods_per_year"])
    often = every if isinstance(every, str) else period if every == 1 else plural(every, period)
    window = f"{settings.schedule.window}-{period} window"
    if settings.schedule.expanding:
        window += " that expands"
    return (
        f"{model_label(settings.model)} trading {listed(targets, 6)}, {summary['first_day']} to"
        f" {summary['last_day']}; {window}, retrained every {often}"
    )


def verdict(settings: Settings, summary: Summary, subject: str = "It") -> str:
    """The finding, the return, the reason, and what a record so long could have shown."""
    finding, metrics = summary["finding"], summary["metrics"]
    held = signed_percent(summary["buy_and_hold"]["total_return"])
    against = f"{held} for {benchmark_phrase(settings)}"
    if summary["ruined"]:
        return f"Ruined: the account lost all its equity on {summary['last_day']}, and stopped."
    if finding == "no-trades":
        interest = metrics["total_return"]
        earned = f"{signed_percent(interest)} in interest" if interest else "0"
        return f"{FINDINGS[finding]}. That is a return of {earned}, against {against}."
    title = FINDINGS[finding]
    if finding == "too-short":
        title += f", at {plural(summary['days'], period_name(summary['periods_per_year']))}"
    returned = f"{subject} returned {signed_percent(metrics['total_return'])}, against {against}."
    return " ".join([f"{title}.", returned, *_reasons(settings, summary)])


def _reasons(settings: Settings, summary: Summary) -> Iterator[str]:
    finding, metrics, evidence = summary["finding"], summary["metrics"], summary["evidence"]
    period = period_name(summary["periods_per_year"])
    if summary["days"] <= VERDICT_PERIODS:
        yield f"A verdict needs more than {plural(VERDICT_PERIODS, period)}."
        return
    if evidence["passive"]:
        yield (
            f"{listed(evidence['cash_like'])} rises as steadily as cash: its return is interest."
            if evidence["cash_like"]
            else "It stayed on one side of the market, so its return owes nothing to forecasts."
        )
        return
    costs = f"costs of {LEAST_COST_BPS:g} basis points (bp)" if summary["at_2bp"] else "costs"
    yield (
        f"After {costs}, its alpha (the return that holding the targets does not explain) is"
        f" {signed_percent(metrics['alpha'])} a year, with a 95% interval of"
        f" {_alpha_interval(metrics)}."
    )
    tried = f"the {plural(summary['trials'], 'trial')} made on these dates"
    allowing = f", even allowing for {tried}" if summary["trials"] > 1 else ""
    if finding == "edge":
        clearly = "also" if (metrics["sharpe_advantage_low"] or 0) > 0 else "not clearly"
        yield f"That is more than luck explains{allowing}."
        yield f"Its Sharpe ratio is {clearly} higher than that of {benchmark_phrase(settings)}."
        if (metrics["sharpe"] or 0) > SUSPECT_SHARPE:
            yield "Real markets seldom pay this well: check that no series is dated too early."
    elif finding == "untradable":
        yield f"Its forecasts did better than luck, but {evidence['untradable']}."
    elif finding == "costs":
        yield f"Before costs it is more than luck explains{allowing}; after them it is not."
    elif summary["all_trials_p_value"] < SIGNIFICANCE:
        yield "That is more than luck explains, but its exposure to the targets lost more."
    elif metrics["alpha_low"] > 0:
        yield f"Alone that would count, but luck does as well in the best of {tried}."
    elif metrics["alpha_high"] >= 0:
        yield (
            "This much data can reliably detect only an edge with a Sharpe ratio of"
            f" {number(summary['detectable_sharpe'], '.1f')} or more"
            + (f", given {tried}." if summary["trials"] > 1 else ".")
        )


def performance_table(summary: Summary) -> Table:
    columns = {"Strategy": summary["metrics"]}
    if summary["at_2bp"]:
        own = "As configured" if summary["metrics"]["cost_bps"] else "No costs"
        columns = {own: summary["metrics"], "At 2 bp": summary["at_2bp"]}
    columns[summary["benchmark_name"]] = summary["buy_and_hold"]
    figures = columns.values()
    rows = [
        ["Total return", *(signed_percent(each["total_return"]) for each in figures)],
        ["Annual return", *(signed_percent(each["annual_return"]) for each in figures)],
        ["Annual volatility", *(percent(each["volatility"]) for each in figures)],
        ["Sharpe ratio", *(judged_sharpe(each) for each in figures)],
        ["Its 95% interval", *(_interval(each) for each in figures)],
        ["Maximum drawdown", *(percent(each["max_drawdown"]) for each in figures)],
    ]
    return Table(["", *columns], rows)


def trading_table(summary: Summary) -> Table:
    metrics, period = summary["metrics"], period_name(summary["periods_per_year"])
    break_even = [
        f"{number(metrics['break_even_bps'], ',.1f')} bp",
        "the cost per trade at which it would only match cash (1 bp is 0.01% of the value traded)",
    ]
    if metrics["break_even_bps"] is None:
        break_even[0] = number(None)
    elif metrics["break_even_bps"] < 0:
        break_even = ["none", "it does not beat cash even if trading is free"]
    hits = (
        f"the share of {plural(metrics['calls'], f'one-{period} position')} that gained;"
        f" always being long gives {percent(metrics['always_long_hit_rate'])}"
    )
    trades = plural(metrics["trades"], "trade")
    rows = [
        *evidence_rows(summary),
        ["Hit rate", percent(metrics["hit_rate"]), hits],
        [
            "Hit rate's p-value",
            p_value(metrics["direction_p_value"]),
            "the chance that guessing does as well; below 0.05 is evidence",
        ],
        [
            "Forecast accuracy",
            percent(metrics["forecast_accuracy"]),
            "how often the direction of the next close was right, tradable or not",
        ],
        ["Time flat", percent(time_flat(summary)), f"the share of {period}s with no position"],
        [
            "Turnover",
            number(metrics["turnover"], ",.1f"),
            f"the value traded per year, as a multiple of equity; {trades} in all",
        ],
        ["Costs paid", money(metrics["costs_paid"]), "fees, and the cost of borrowing shares"],
        ["Break-even cost", *break_even],
    ]
    return Table(["", "", ""], rows, left=3)


def time_flat(summary: Summary) -> float:
    """The share of periods with no position in any target."""
    share: float = (summary.get("recounted") or summary["metrics"])["days_flat"]
    return share


def evidence_rows(summary: Summary) -> list[list[str]]:
    """What the verdict rests on: a label, a figure and its meaning."""
    metrics = summary["metrics"]
    if metrics["alpha"] is None:
        return []
    chance = (
        f"the chance that luck gives this much alpha in {plural(summary['trials'], 'trial')};"
        " an edge needs less than 0.05"
    )
    return [
        [
            "Alpha",
            signed_percent(metrics["alpha"]),
            f"per year, after costs of at least 2 bp; 95% interval {_alpha_interval(metrics)}",
        ],
        ["Alpha's p-value", p_value(summary["all_trials_p_value"]), chance],
        [
            "Sharpe advantage",
            number(metrics["sharpe_advantage"]),
            "its Sharpe ratio after those costs, less the benchmark's;"
            f" 95% interval {_interval(metrics, 'sharpe_advantage')}",
        ],
    ]


def caveats(settings: Settings, summary: Summary) -> Iterator[str]:
    """What a reader must know before believing the figures."""
    period = period_name(summary["periods_per_year"])
    if look := summary.get("holdout"):
        yield _look_note(look, summary["trials"])
    yield from assumptions(settings, summary)
    if summary["evidence"]["watched"] and summary["metrics"]["sharpe_low"] is not None:
        yield "An account is checked daily, so its intervals are wider than a backtest's."
    if summary["fills"] and list(summary["fills"]) != [settings.trading.fill]:
        shares = [
            FILLED[fill] + (f" ({percent(share)})" if share < 1 else "")
            for fill, share in summary["fills"].items()
        ]
        fell_back = settings.trading.fill == "next-open" and "next-close" in summary["fills"]
        why = " An order waits for the close when there is no tradable open." if fell_back else ""
        yield f"Orders filled {' and '.join(shares)}.{why}"
    if settings.positions.whole_shares and (untaken := summary["untaken_signals"]):
        yield (
            f"No position followed {plural(untaken, 'signal')}: there was too little for one share."
            " Raise trading.cash, or turn positions.whole_shares off."
        )
    small = summary["small_forecasts"]
    if small >= max(MANY_TRADES, LARGE_SHARE * summary["metrics"]["trades"]):
        yield (
            f"{small:,} of {plural(summary['metrics']['trades'], 'trade')} were made on forecasts"
            f" smaller than their cost. {_band_advice(settings, summary)} stops that."
        )
    if (zero := summary.get("recounted", summary)["zero_forecasts"]) >= NOTABLE_SHARE:
        yield (
            f"Every forecast is zero on {percent(zero, 0)} of {period}s: the"
            " model found nothing worth using. Staying flat is then the correct answer."
        )
    for reason, days in summary["no_forecast"].items():
        yield f"No new position on {plural(days, period)}: {reason.rstrip('.')}."
    yield from summary["notes"]


def _look_note(look: Summary, trials: int) -> str:
    tested = f"This tests the settings of run {look['of']} on the days that it held out."
    if trials == 1:
        return f"{tested} Nothing else has seen them, so it is a single clean test."
    return (
        f"{tested} They are no longer unseen: {plural(trials, 'trial')} have used them, among them"
        f" {plural(look['looks'], 'hold-out test')} up to this one."
    )


def _band_advice(settings: Settings, summary: Summary) -> str:
    """`band_costs` does not know of the charge for each order."""
    if settings.costs.per_order or settings.positions.band_costs >= 1:
        return f"positions.band = {summary['metrics']['cost_bps'] * BASIS_POINT:.2g}"
    return "positions.band_costs = 1"


def assumptions(settings: Settings, summary: Summary) -> Iterator[str]:
    """The notes that the runs of a sweep or comparison tend to share."""
    evidence = summary["evidence"]
    if settings.trading.fill == "same-close":
        yield SAME_CLOSE
    if settings.costs.free_to_trade:
        yield "No trading costs are charged. Set costs.commission_bps and costs.slippage_bps."
    if settings.costs.cash_rate == 0:
        flattered = f", which flatters {listed(evidence['cash_like'])}" * any(evidence["cash_like"])
        yield (
            f"Cash earns nothing here{flattered}. Set costs.cash_rate to a rate, or to the symbol"
            " of a Treasury bill yield."
        )
    if evidence["indices"]:
        yield f"{listed(evidence['indices'])}: a price index is untradable, and has no dividends."


def judged_sharpe(figures: Summary) -> str:
    """A few days give huge ratios that mean nothing, so one with no interval is not shown."""
    low = figures["sharpe_low"]
    return number(None if low is None or math.isnan(low) else figures["sharpe"])


def _interval(figures: Summary, name: str = "sharpe") -> str:
    if figures[f"{name}_low"] is None:
        return number(None)
    return f"{number(figures[f'{name}_low'])} to {number(figures[f'{name}_high'])}"


def _alpha_interval(metrics: Summary) -> str:
    return f"{signed_percent(metrics['alpha_low'])} to {signed_percent(metrics['alpha_high'])}"
