"""Whether a result is skill or luck, and how runs are ranked. `docs/verdict.md` gives the rules.

A summary's `evidence` never changes. The count of trials grows, so the finding is worked out from
the two whenever a run is read.
"""

from collections.abc import Sequence
from typing import Any, Literal

from storage.runs import RunRow
from trader.analysis.significance import SIGNIFICANCE, detectable_sharpe, p_value

Summary = dict[str, Any]
Finding = Literal[
    "edge", "exposure", "costs", "untradable", "loss", "luck", "too-short", "no-trades"
]

# The kinds of run that hold several backtests.
GRIDS = ("sweep", "comparison")
# With fewer returns nothing is claimed. The bootstraps need blocks, and sixteen of them.
VERDICT_PERIODS = 64
# Costs that leave this share of alpha did not eat it, though they may tip a close result.
SPARED_BY_COSTS = 0.8


def is_complete(run: RunRow) -> bool:
    """Whether its stored summary has all that a verdict needs. An account's never has."""
    return run.kind != "paper" and ("strongest" if run.kind in GRIDS else "evidence") in run.summary


def judge(summary: Summary, trials: int) -> Summary:
    """The keys that a count of trials adds to the summary of a backtest, cell or account."""
    evidence, periods = summary["evidence"], summary["days"] - 1
    record = (periods, summary["periods_per_year"])
    after_costs, before_costs = (
        p_value(evidence[score], *record, watched=evidence["watched"], trials=trials)
        for score in ("z", "z_before_costs")
    )
    enough = periods >= VERDICT_PERIODS
    detectable = detectable_sharpe(*record, watched=evidence["watched"], trials=trials)
    return {
        "finding": _finding(summary, after_costs < SIGNIFICANCE, before_costs < SIGNIFICANCE),
        "trials": trials,
        "all_trials_p_value": after_costs if enough else None,
        "detectable_sharpe": detectable if enough else None,
    }


def _finding(summary: Summary, real: bool, real_before_costs: bool) -> Finding:
    """Alpha is `real` if it is more than luck explains."""
    evidence, metrics, periods = summary["evidence"], summary["metrics"], summary["days"] - 1
    if summary["ruined"]:
        return "loss"
    if not metrics["trades"]:
        return "no-trades"
    if periods < VERDICT_PERIODS:
        return "too-short"
    if evidence["passive"]:
        return "exposure"
    if (real or real_before_costs) and evidence["untradable"]:
        return "untradable"
    if real:
        return "edge" if evidence["beats_cash"] else "loss"
    if real_before_costs and evidence["z"] < SPARED_BY_COSTS * evidence["z_before_costs"]:
        return "costs"
    if (metrics["sharpe_high"] or 0) < 0:
        return "loss"
    if periods < summary["periods_per_year"]:
        return "too-short"
    if metrics["total_return"] < 0:
        return "loss"
    return "exposure" if evidence["beats_cash"] and evidence["mostly_exposure"] else "luck"


def standing(run: RunRow) -> tuple[bool, float]:
    """Ranks by Sharpe ratio. A run that never traded scores 0, and a ruined one comes last."""
    return not run.summary["ruined"], run.summary["metrics"]["sharpe"] or 0.0


def contenders(cells: Sequence[RunRow]) -> dict[str, int]:
    """The ids of the two runs that settle the verdict on a sweep or comparison.

    `best` ranks first. If any run has an edge then `strongest` has, whatever the count of trials.
    """

    def strength(run: RunRow) -> tuple[bool, bool, float]:
        at_best = _finding(run.summary, real=True, real_before_costs=True)
        return at_best == "edge", at_best != "no-trades", run.summary["evidence"]["z"]

    return {"best": max(cells, key=standing).id, "strongest": max(cells, key=strength).id}


def judge_grid(best: RunRow, strongest: RunRow, trials: int) -> Summary:
    """The verdict on the best run, unless only another has an edge, or only others traded.

    `judged` is the id of the run that it is about.
    """
    first, other = (judge(run.summary, trials) | {"judged": run.id} for run in (best, strongest))
    outdone = other["finding"] == "edge" or first["finding"] == "no-trades"
    return other if outdone and other["finding"] != first["finding"] else first
