"""What each statistic means, by its label. A page prints the line wherever the label stands."""

_SHARPE = "Annual return above cash, per unit of volatility."
_TOTAL = "The gain or loss over all these dates."
_AT_2_BP = "if each trade cost 2 basis points (0.02%) of its value."

MEANINGS = {
    # Return and risk
    "Total return": _TOTAL,
    "Return": _TOTAL,
    "Annual return": "The steady yearly rate that compounds to the total.",
    "Annual volatility": "The standard deviation of returns, scaled to a year.",
    "Sharpe ratio": _SHARPE,
    "Its 95% interval": "Where the true Sharpe ratio probably lies.",
    "Maximum drawdown": "The deepest fall from an earlier peak.",
    "At 2 bp": f"The result {_AT_2_BP}",
    "Sharpe at 2 bp": f"The Sharpe ratio {_AT_2_BP}",
    # Skill and trading
    "Annual alpha": "The return that holding the targets does not explain, after costs.",
    "Hit rate": "The share of positions that gained, from one fill to the next.",
    "Break-even cost": "The cost per trade at which the strategy would only match cash.",
    "Time flat": "The share of the time with no position.",
    # Round trips
    "Win rate": "The share that ended with a gain.",
    "Average win": "The mean return of those that gained.",
    "Average loss": "The mean return of those that lost.",
    "Profit factor": "All gains divided by all losses.",
    # Accounts
    "Equity": "Cash plus holdings.",
    "Signals on time": "Days whose signal was made before its order filled.",
    "Slippage, bp": "How much worse the real price was than the simulated, in hundredths of 1%.",
    "Delay, seconds": "The time from the market's open to the fill.",
    # Sweeps
    "Best Sharpe ratio": "Return above cash per unit of volatility, picked with hindsight.",
    "Without hindsight": "The result of switching each month to the best settings so far.",
    "Best alpha's p-value": "The chance that luck alone beats holding the targets as clearly.",
    "Trials": "The distinct backtests in the database that used these dates.",
    "Deflated Sharpe ratio": "The probability that the best run beats the luckiest trial.",
    "Risk of overfitting": "How often the best on some dates is in the worse half on the others.",
    # Leads
    "Leads": "Pairs in which one series helps to predict the other.",
    "Tradable": "Leads whose move partly comes after an order could fill.",
    "False discovery rate": "The share of the leads found that may be luck.",
    # Forecasts and fits
    "Squared error saved": "Against always forecasting zero. Where it is negative, zero is better.",
    "p-value: points the right way": "Below 0.05, the forecasts carry information (Clark-West).",
    "p-value: worse than the best": "Below 0.05, the best really is better (Diebold-Mariano).",
    "Score": "Lack of fit plus a penalty for complexity: the model's criterion. Lower is better.",
    "Share of evidence": "How plausible the model is, among the best that the search found.",
    "Probability": "The chance that the term belongs in the model.",
    "p-value": "The chance of so extreme a statistic if the hypothesis holds.",
}
