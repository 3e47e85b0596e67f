"""A slow, obvious second ledger. It shares no code with the product, and reads vendors' bars."""

import math
import statistics

import pandas as pd


def twin_ledger(frames, forecasts, fill, costs, rules=None, cash=100_000.0):
    """`forecasts` has a row a day and a column a symbol. Returns equity, and the trades."""
    rules = rules or {}
    symbols = list(forecasts.columns)
    calendar = sorted(set().union(*(frames[symbol].index for symbol in symbols)))
    closes = {symbol: frames[symbol]["Close"].reindex(calendar).ffill() for symbol in symbols}
    paid = {symbol: _dividends(frames[symbol]).reindex(calendar).fillna(0) for symbol in symbols}
    returns = pd.DataFrame({s: (closes[s] + paid[s]) / closes[s].shift() - 1 for s in symbols})[1:]
    rate = (costs.get("commission_bps", 0) + costs.get("slippage_bps", 0)) / 10_000
    shares, signals = dict.fromkeys(symbols, 0.0), dict.fromkeys(symbols, 0)
    orders, equity, trades, yesterday = {}, {}, [], None

    def execute(day, column):
        nonlocal cash
        for symbol in symbols:
            if symbol in orders and day in frames[symbol].index:
                price = frames[symbol].loc[day, column]
                if not price > 0:
                    price = frames[symbol].loc[day, "Close"]
                quantity = orders.pop(symbol) - shares[symbol]
                if quantity:
                    cash -= (
                        quantity * price + abs(quantity) * price * rate + costs.get("per_order", 0)
                    )
                    shares[symbol] += quantity
                    trades.append((day, symbol, quantity, price))

    def worth(day):
        return cash + sum(shares[symbol] * closes[symbol][day] for symbol in symbols)

    for day, row in forecasts.iterrows():
        if yesterday is not None:
            short = sum(max(-shares[symbol], 0) * closes[symbol][yesterday] for symbol in symbols)
            yearly = (cash - short) * costs.get("cash_rate", 0) - short * costs.get(
                "borrow_rate", 0
            )
            cash += yearly * (day - yesterday).days / 365
            cash += sum(shares[symbol] * paid[symbol][day] for symbol in symbols)
        execute(day, "Open" if fill == "next-open" else "Close")

        value = worth(day)
        new = _signals(row, signals, rules, rate)
        weights = _weights(new, rules, returns.loc[:day])
        ideal = {symbol: weights[symbol] * value / closes[symbol][day] for symbol in symbols}
        heading = shares | orders
        drift = rules.get("drift", 0.1 if "volatility" in rules else math.inf)
        due = [
            symbol
            for symbol in symbols
            if new[symbol] != signals[symbol]
            or (ideal[symbol] and abs(heading[symbol] / ideal[symbol] - 1) > drift + 1e-9)
        ]
        after = heading | {symbol: ideal[symbol] for symbol in due}
        gross = sum(abs(after[symbol]) * closes[symbol][day] for symbol in symbols) / value
        if gross > _cap(rules) * (1 + 1e-9) or (due and rules.keys() & {"neutral", "volatility"}):
            due = [s for s in symbols if not math.isclose(ideal[s], heading[s], abs_tol=1e-9)]
        orders.update({symbol: ideal[symbol] for symbol in due})
        signals = new

        if fill == "same-close":
            execute(day, "Close")
        equity[day], yesterday = worth(day), day
    return pd.Series(equity), pd.DataFrame(trades, columns=["date", "symbol", "quantity", "price"])


def _dividends(frame):
    factor = frame["Adj Close"] / frame["Close"]
    share = 1 - factor.shift() / factor
    return frame["Close"].shift() * share.where(share > 1e-5, 0)


def _signals(row, previous, rules, rate):
    band = rules.get("band", 0) + rules.get("band_costs", 0) * rate
    signals = {}
    for symbol, forecast in row.items():
        signal = int(forecast > 0) - int(forecast < 0)
        if 0 < abs(forecast) <= band:
            signal = 0 if rules.get("inside_band") == "flat" else previous[symbol]
        if rules.get("sides") == "long":
            signal = max(signal, 0)
        if rules.get("sides") == "short":
            signal = min(signal, 0)
        signals[symbol] = signal
    if count := rules.get("neutral"):
        order = list(row.sort_values().index)
        shorts = [symbol for symbol in order if signals[symbol] < 0][:count]
        longs = [symbol for symbol in reversed(order) if signals[symbol] > 0][:count]
        kept = longs + shorts if longs and shorts else []
        signals = {symbol: signal * (symbol in kept) for symbol, signal in signals.items()}
    return signals


def _weights(signals, rules, returns):
    weights = {}
    for symbol, signal in signals.items():
        share = rules.get("weights", {}).get(symbol, 1 / len(signals))
        if "neutral" in rules:
            share = 0.5 / list(signals.values()).count(signal)
        weights[symbol] = signal * share
    if "volatility" in rules and any(weights.values()):
        book = returns.tail(rules.get("volatility_window", 60)) @ pd.Series(weights)
        scale = rules["volatility"] / (statistics.stdev(book) * math.sqrt(252))
        weights = {symbol: weight * scale for symbol, weight in weights.items()}
    gross = sum(map(abs, weights.values()))
    if gross > _cap(rules):
        weights = {symbol: weight * _cap(rules) / gross for symbol, weight in weights.items()}
    return weights


def _cap(rules):
    return rules.get("max_gross", 2 if "volatility" in rules else math.inf)
