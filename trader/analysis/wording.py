"""A run's summary in words and rows, the same for the terminal, notebooks and reports."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trader.config.settings import Settings
from trader.text.numbers import listed, money, number, p_value, percent, plural, signed_percent
from trader.text.terminal import Table

Summary = dict[str, Any]

SAME_CLOSE = "same-close fills are untradable: they use the very close that made the signal."


def model_name(settings: Settings) -> str:
    return Path(settings.model["kind"]).name


def headline(settings: Settings, summary: Summary) -> str:
    trading, every = settings.trading, settings.schedule.retrain_every
    targets = [
        target if target == traded else f"{traded} (on {target}'s forecast)"
        for target, traded in zip(trading.targets, settings.traded, strict=True)
    ]
    return (
        f"{model_name(settings)} trading {listed(targets, 6)}, {summary['first_day']} to"
        f" {summary['last_day']}; window {settings.schedule.window}, retrained every"
        f" {every if isinstance(every, str) else 'day' if every == 1 else f'{every} days'}"
    )


def verdict(settings: Settings, summary: Summary) -> str:
    metrics, held = summary["metrics"], summary["buy_and_hold"]
    returns = (
        f"It returned {signed_percent(metrics['total_return'])}, against"
        f" {signed_percent(held['total_return'])} for buy-and-hold."
    )
    if summary["ruined"]:
        return f"Ruined: the account lost all its equity on {summary['last_day']}, and stopped."
    if not metrics["trades"]:
        return f"No trades were made. Buy-and-hold returned {signed_percent(held['total_return'])}."
    if metrics["sharpe_low"] is None:
        return f"Too short to judge, at {plural(summary['days'], 'day')}. {returns}"
    sharpe = f"the Sharpe ratio is {number(metrics['sharpe'])} (95% interval {_interval(metrics)})"
    if metrics["sharpe_high"] < 0:
        return f"It loses money: {sharpe}. {returns}"
    if metrics["sharpe_low"] <= 0:
        return f"No evidence of an edge: {sharpe}. {returns}"
    if settings.trading.fill == "same-close":
        return f"A gain at fills that nobody can get: {sharpe}. {returns}"
    if summary["at_2bp"] and not (summary["at_2bp"]["sharpe_low"] or 0) > 0:
        return f"A gain only without costs: {sharpe}, and at 2 bp it could be luck. {returns}"
    if metrics["sharpe_low"] <= (held["sharpe"] or 0):
        return f"Better than cash, but not clearly than buy-and-hold: {sharpe}. {returns}"
    return (
        f"Better than cash and buy-and-hold, if this is the only run you tried: {sharpe}. {returns}"
    )


def performance_table(summary: Summary) -> Table:
    columns = {"Strategy": summary["metrics"]}
    if summary["at_2bp"]:
        columns = {"No costs": summary["metrics"], "At 2 bp": summary["at_2bp"]}
    columns["Buy-and-hold"] = summary["buy_and_hold"]
    figures = columns.values()
    rows = [
        ["Total return", *(signed_percent(each["total_return"]) for each in figures)],
        ["Return a year", *(signed_percent(each["annual_return"]) for each in figures)],
        ["Volatility", *(percent(each["volatility"]) for each in figures)],
        ["Sharpe ratio", *(judged_sharpe(each) for each in figures)],
        ["Its 95% interval", *(_interval(each) for each in figures)],
        ["Worst drawdown", *(percent(each["max_drawdown"]) for each in figures)],
    ]
    return Table(["", *columns], rows)


def trading_table(summary: Summary) -> Table:
    metrics = summary["metrics"]
    calls, trades = plural(metrics["calls"], "call"), plural(metrics["trades"], "trade")
    break_even = [number(metrics["break_even_bps"], ",.1f"), "bp of traded value"]
    if (metrics["break_even_bps"] or 0) < 0:
        break_even = ["none", "it trails cash even at 0 bp"]
    rows = [
        ["Hit rate", percent(metrics["hit_rate"]), f"of {calls}, fill to fill"],
        ["Direction test", p_value(metrics["direction_p_value"]), "Pesaran-Timmermann p-value"],
        ["Forecast accuracy", percent(metrics["forecast_accuracy"]), "close to close; untradable"],
        ["Days flat", percent(metrics["days_flat"]), ""],
        ["Turnover", number(metrics["turnover"], ",.1f"), f"times equity a year, in {trades}"],
        ["Costs paid", money(metrics["costs_paid"]), "fees and borrow"],
        ["Break-even cost", *break_even],
    ]
    return Table(["", "", ""], rows, left=3)


def caveats(settings: Settings, summary: Summary) -> Iterator[str]:
    """What a reader must know before believing the figures."""
    yield from assumptions(settings)
    if summary["fills"] and list(summary["fills"]) != [settings.trading.fill]:
        shares = ", ".join(
            f"{percent(share) if share >= 0.001 else 'under 0.1%'} {fill}"
            for fill, share in summary["fills"].items()
        )
        fell_back = settings.trading.fill == "next-open" and "next-close" in summary["fills"]
        why = " An order waits for the close where the open is no real price." if fell_back else ""
        yield f"Fills: {shares}.{why}"
    if summary["zero_forecasts"]:
        yield (
            f"The forecast is zero on {percent(summary['zero_forecasts'], 0)} of days: the model"
            " found nothing worth using. Staying flat is then the correct answer."
        )
    for reason, days in summary["no_forecast"].items():
        yield f"No new position on {plural(days, 'day')}: {reason.rstrip('.')}."
    yield from summary["notes"]


def assumptions(settings: Settings) -> Iterator[str]:
    if settings.trading.fill == "same-close":
        yield SAME_CLOSE
    if settings.costs.free_to_trade:
        yield "No trading costs are charged. Set costs.commission_bps and costs.slippage_bps."
    if indices := [symbol for symbol in settings.traded if symbol.startswith("^")]:
        yield f"{listed(indices)}: a price index is untradable, and has no dividends."


def judged_sharpe(result: dict[str, Any]) -> str:
    """A few days give huge ratios that mean nothing, so one with no interval is not shown."""
    return number(
        None
        if result["sharpe_low"] is None or math.isnan(result["sharpe_low"])
        else result["sharpe"]
    )


def _interval(figures: dict[str, Any]) -> str:
    if figures["sharpe_low"] is None:
        return number(None)
    return f"{number(figures['sharpe_low'])} to {number(figures['sharpe_high'])}"
