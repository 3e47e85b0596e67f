"""What each statistic means, by its label. A page prints the line wherever the label stands."""

_P_VALUE = "The chance that luck alone would do as well"
_SHARPE = "Yearly return above cash, per unit of volatility."
_ALPHA = "The return that holding the targets does not explain, after costs."
_TOTAL = "The gain or loss over all these dates."

MEANINGS = {
    # Return and risk
    "Total return": _TOTAL,
    "Return": _TOTAL,
    "Return a year": "The steady yearly rate that compounds to the total.",
    "Volatility": "The standard deviation of returns, scaled to a year.",
    "Sharpe ratio": _SHARPE,
    "Sharpe": _SHARPE,
    "Its 95% interval": "Where the true Sharpe ratio probably lies.",
    "Worst drawdown": "The deepest fall from an earlier peak.",
    "At 2 bp": "The result if each trade cost 2 basis points (0.02%) of its value.",
    # Skill and trading
    "Alpha": _ALPHA,
    "Alpha a year": _ALPHA,
    "Alpha's p-value": f"{_P_VALUE}.",
    "Sharpe advantage": "Its Sharpe ratio less the benchmark's.",
    "Hit rate": "The share of positions that gained, from one fill to the next.",
    "Hit rate's p-value": "The chance that guessing would do as well.",
    "Forecast accuracy": "How often a forecast had the right sign.",
    "Turnover": "The value traded, against the account's size.",
    "Break-even cost": "The cost of a trade at which it would only match cash.",
    "Flat": "The share of the time with no position.",
    "Fitting": "The processor time that its fits took.",
    # Round trips
    "Won": "The share that ended with a gain.",
    "Average win": "The mean return of those that gained.",
    "Average loss": "The mean return of those that lost.",
    "Profit factor": "All gains divided by all losses.",
    # Accounts
    "Equity": "Cash plus holdings.",
    "On time": "Days whose signal was made before its order filled.",
    "Slippage, bp": "How much worse the real price was than the simulated, in hundredths of 1%.",
    "Delay, s": "The seconds from the market's open to the fill.",
    # Sweeps
    "Best Sharpe ratio": "Return above cash per unit of volatility, picked with hindsight.",
    "Without hindsight": "The result of picking settings from the past alone.",
    "Best alpha's p-value": f"{_P_VALUE}, in so many trials.",
    "Any beats cash": "Hansen's test of superior predictive ability (SPA).",
    "Deflated Sharpe ratio": "The chance that the best is more than the luckiest trial.",
    "Winner later trails": "The probability of backtest overfitting; 50% is a random pick.",
    "Trials": "The distinct runs in the database that used these dates.",
    # Leads
    "Leads": "Pairs in which one series helps to predict the other.",
    "Tradable": "Leads whose move partly comes after an order could fill.",
    "False discovery rate": "The share of the leads found that may be luck.",
    # Forecasts and fits
    "RMS error": "The root of the mean squared forecast error.",
    "Mean error": "The mean size of a forecast's error, whatever its sign.",
    "Error removed": "The share of a zero forecast's squared error that the model saves.",
    "Informative": "A p-value. Below 0.05, the forecasts point the right way (Clark-West).",
    "Worse than best": "A p-value. Below 0.05, the best model is really better (Diebold-Mariano).",
    "Score": "Lack of fit plus a penalty for complexity, by default ICOMP. Lower is better.",
    "Share of evidence": "How plausible the model is, among the best that the search found.",
    "Probability": "The chance that the term belongs in the model.",
    "p-value": "The chance of so large a statistic if the assumption holds.",
}
