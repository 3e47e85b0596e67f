"""A slow, obvious second ledger. It shares no code with the product, and reads vendors' bars."""

import math
import statistics

import pandas as pd


def twin_ledger(frames, forecasts, fill, costs, rules=None, cash=100_000.0):
    """`forecasts` has a row a day and a column a symbol. Returns equity, and the trades."""
    rules = rules or {}
    symbols = list(forecasts.columns)
    calendar = sorted(set().union(*(frames[symbol].index for symbol in symbols)))
    bars = {symbol: frames[symbol].to_dict("index") for symbol in symbols}
    close_table = pd.DataFrame({s: frames[s]["Close"] for s in symbols}).reindex(calendar).ffill()
    paid_table = (
        pd.DataFrame({s: _dividends(frames[s]) for s in symbols}).reindex(calendar).fillna(0)
    )
    returns = ((close_table + paid_table) / close_table.shift() - 1)[1:]
    closes, paid = close_table.to_dict("index"), paid_table.to_dict("index")
    cash_rate = _cash_rates(frames, costs.get("cash_rate", 0), calendar)
    shares, signals = dict.fromkeys(symbols, 0.0), dict.fromkeys(symbols, 0)
    orders, equity, trades, yesterday = {}, {}, [], None
    stops = _Stops(rules, calendar)

    def execute(day, column):
        nonlocal cash
        for symbol in symbols:
            if symbol in orders and day in bars[symbol]:
                price = bars[symbol][day][column]
                if not price > 0:
                    price = bars[symbol][day]["Close"]
                after = orders.pop(symbol)
                if quantity := after - shares[symbol]:
                    cash -= quantity * price + _cost(abs(quantity), price, costs)
                    cash -= costs.get("per_order", 0)
                    if _sign(after) != _sign(shares[symbol]):
                        stops.shares_bought[symbol] = 1 / price
                    shares[symbol] = after
                    trades.append((day, symbol, quantity, price))

    def worth(day):
        return cash + sum(shares[symbol] * closes[day][symbol] for symbol in symbols)

    for day, row in forecasts.to_dict("index").items():
        close = closes[day]
        if yesterday is not None:
            short = sum(max(-shares[symbol], 0) * closes[yesterday][symbol] for symbol in symbols)
            yearly = (cash - short) * cash_rate[yesterday] - short * costs.get("borrow_rate", 0)
            cash += yearly * (day - yesterday).days / 365
            cash += sum(shares[symbol] * paid[day][symbol] for symbol in symbols)
            stops.reinvest(paid[day], close)
        execute(day, "Open" if fill == "next-open" else "Close")

        value = worth(day)
        row |= dict.fromkeys(stops.barred(day, shares, close, value), math.nan)
        if yesterday is None or _rebalances(day, calendar, rules.get("rebalance_every", 1)):
            bands = _bands(close, value, costs, rules)
            new = _signals(row, signals, rules, bands)
            weights = _weights(new, row, rules, returns, day)
            ideal = {symbol: weights[symbol] * value / close[symbol] for symbol in symbols}
            if rules.get("whole_shares"):
                ideal = {symbol: float(int(count)) for symbol, count in ideal.items()}
            due = _due(ideal, shares | orders, new, signals, close, value, rules)
            orders.update({symbol: ideal[symbol] for symbol in due})
            signals = new
        else:
            for symbol in symbols:
                if signals[symbol] and math.isnan(row[symbol]):
                    orders[symbol], signals[symbol] = 0.0, 0

        if fill == "same-close":
            execute(day, "Close")
        equity[day], yesterday = worth(day), day
    return pd.Series(equity), pd.DataFrame(trades, columns=["date", "symbol", "quantity", "price"])


class _Stops:
    """Follows one unit of money put into each position, and the day on which each bar ends."""

    def __init__(self, rules, calendar):
        self.rules, self.calendar = rules, calendar
        self.shares_bought, self.free_from = {}, {}
        self.account_free_from, self.equities = 0, []

    def reinvest(self, paid, close):
        for symbol in self.shares_bought:
            self.shares_bought[symbol] *= 1 + paid[symbol] / close[symbol]

    def barred(self, day, shares, close, value):
        today, wait = self.calendar.index(day), self.rules.get("cool_off", 20)
        for symbol, held in shares.items():
            if held and today >= self.free_from.get(symbol, 0):
                gain = _sign(held) * (self.shares_bought[symbol] * close[symbol] - 1)
                if gain <= -self.rules.get("stop_loss", math.inf):
                    self.free_from[symbol] = today + wait
        if today >= self.account_free_from:
            self.equities.append(value)
            if value <= (1 - self.rules.get("max_drawdown", math.inf)) * max(self.equities):
                self.account_free_from, self.equities = today + wait, []
        if today < self.account_free_from:
            return list(shares)
        return [symbol for symbol in shares if today < self.free_from.get(symbol, 0)]


def _sign(value):
    return int(value > 0) - int(value < 0)


def _dividends(frame):
    factor = frame["Adj Close"] / frame["Close"]
    share = 1 - factor.shift() / factor
    return frame["Close"].shift() * share.where(share > 1e-5, 0)


def _cash_rates(frames, rate, calendar):
    if isinstance(rate, str):
        return (frames[rate]["Close"].reindex(calendar, method="ffill") / 100).to_dict()
    return dict.fromkeys(calendar, rate)


def _cost(count, price, costs):
    commission = count * (price * costs.get("commission_bps", 0) / 1e4 + costs.get("per_share", 0))
    slippage = count * price * costs.get("slippage_bps", 0) / 1e4
    return max(commission, costs.get("min_commission", 0)) + slippage


def _rebalances(day, calendar, every):
    place = calendar.index(day)
    if every == "week":
        return day.week != calendar[place - 1].week
    if every == "month":
        return day.month != calendar[place - 1].month
    return place % every == 0


def _bands(close, value, costs, rules):
    bands = {}
    for symbol, price in close.items():
        position = value * rules.get("weights", {}).get(symbol, 1 / len(close))
        cost = _cost(position / price, price, costs) / position
        bands[symbol] = rules.get("band", 0) + rules.get("band_costs", 0) * cost
    return bands


def _signals(row, previous, rules, bands):
    signals = {}
    for symbol, forecast in row.items():
        signal = _sign(forecast)
        if 0 < abs(forecast) <= bands[symbol]:
            signal = 0 if rules.get("inside_band") == "flat" else previous[symbol]
        if rules.get("sides") == "long":
            signal = max(signal, 0)
        if rules.get("sides") == "short":
            signal = min(signal, 0)
        signals[symbol] = signal
    if count := rules.get("neutral"):
        order = sorted((symbol for symbol in row if signals[symbol]), key=row.get)
        shorts = [symbol for symbol in order if signals[symbol] < 0][:count]
        longs = [symbol for symbol in reversed(order) if signals[symbol] > 0][:count]
        kept = longs + shorts if longs and shorts else []
        signals = {symbol: signal * (symbol in kept) for symbol, signal in signals.items()}
    return signals


def _weights(signals, row, rules, returns, day):
    window = rules.get("volatility_window", 60)
    sizes = {symbol: abs(signal) for symbol, signal in signals.items()}
    if rules.get("sizing") == "forecast":
        every = rules.get("rebalance_every", 1)
        days = {"week": 5, "month": 21}.get(every, every)
        recent = returns.loc[:day].tail(window)
        for symbol in filter(signals.get, signals):
            risk = statistics.stdev(recent[symbol]) * math.sqrt(days)
            sizes[symbol] = min(1, abs(row[symbol]) / risk / rules.get("full_size_at", 0.2))
    weights = {}
    for symbol, signal in signals.items():
        share = rules.get("weights", {}).get(symbol, 1 / len(signals))
        if "neutral" in rules and signal:
            share = 0.5 / sum(sizes[other] for other in signals if signals[other] == signal)
        weights[symbol] = signal * sizes[symbol] * share
    if "volatility" in rules and any(weights.values()):
        book = returns.loc[:day].tail(window) @ pd.Series(weights)
        scale = rules["volatility"] / (statistics.stdev(book) * math.sqrt(252))
        weights = {symbol: weight * scale for symbol, weight in weights.items()}
    gross = sum(map(abs, weights.values()))
    if gross > _cap(rules):
        weights = {symbol: weight * _cap(rules) / gross for symbol, weight in weights.items()}
    return weights


def _due(ideal, heading, new, old, close, value, rules):
    varies = "volatility" in rules or rules.get("sizing") == "forecast"
    drift = rules.get("drift", 0.1 if varies else None)
    due = [symbol for symbol in ideal if new[symbol] != old[symbol]]
    if drift is not None:
        due += [s for s in ideal if abs(heading[s] - ideal[s]) > (drift + 1e-9) * abs(ideal[s])]
    after = heading | {symbol: ideal[symbol] for symbol in due}
    gross = sum(abs(after[symbol]) * close[symbol] for symbol in ideal) / value
    if gross > _cap(rules) * (1 + 1e-9) or (due and rules.keys() & {"neutral", "volatility"}):
        return [s for s in ideal if not math.isclose(ideal[s], heading[s], abs_tol=1e-9)]
    return due


def _cap(rules):
    return rules.get("max_gross", 2 if "volatility" in rules else math.inf)
