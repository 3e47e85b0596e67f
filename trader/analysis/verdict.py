"""Whether a result is skill or luck, and how runs are ranked."""

from storage.runs import RunRow

SIGNIFICANCE = 0.05
# The bootstraps need blocks, and the cross-validation sixteen of them.
LEAST_PERIODS = 64


def standing(run: RunRow | None) -> tuple[bool, float]:
    """Ranks by Sharpe ratio. A run that never traded scores 0, and a ruined one comes last."""
    assert run is not None
    return not run.summary["ruined"], run.summary["metrics"]["sharpe"] or 0.0
