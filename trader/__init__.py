"""Walk-forward backtests and paper trading of subset VARs and their rivals.

Names are imported on first use, so `import trader` is instant.
"""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trader.core.importing import import_quickly

if TYPE_CHECKING:
    from models.arma.garch import ArmaGarch as ArmaGarch
    from models.arma.identification import identify_arma as identify_arma
    from models.arma.model import Arma as Arma
    from models.boosted import BoostedVAR as BoostedVAR
    from models.errors import ModelError as ModelError
    from models.shrinkage import BayesianVAR as BayesianVAR
    from models.shrinkage import LassoVAR as LassoVAR
    from models.subset.model import SubsetVAR as SubsetVAR
    from models.var import VAR as VAR
    from storage.errors import StorageError as StorageError
    from trader import paper as paper
    from trader.core.errors import InputError as InputError
    from trader.data.files import read_price_file as read_price_file
    from trader.engine.strategy import Forecast as Forecast
    from trader.engine.strategy import SignStrategy as SignStrategy
    from trader.mirror import commands as broker  # noqa: F401
    from trader.reporting.report import report as report
    from trader.research.backtest import backtest as backtest
    from trader.research.compare import compare as compare
    from trader.research.fit import fit as fit
    from trader.research.holdout import holdout as holdout
    from trader.research.leads import leads as leads
    from trader.research.sweep import sweep as sweep
    from trader.results.backtest import Result as Result
    from trader.runlog.listing import runs as runs
    from trader.runlog.lookup import annotate as annotate
    from trader.runlog.lookup import load as load
    from trader.runlog.rerun import rerun as rerun
    from trader.runlog.side_by_side import compare_runs as compare_runs

_MODULES = {"broker": "trader.mirror.commands", "paper": "trader.paper"}
_HOMES = {
    "Arma": "models.arma.model",
    "ArmaGarch": "models.arma.garch",
    "BayesianVAR": "models.shrinkage",
    "BoostedVAR": "models.boosted",
    "Forecast": "trader.engine.strategy",
    "InputError": "trader.core.errors",
    "LassoVAR": "models.shrinkage",
    "ModelError": "models.errors",
    "Result": "trader.results.backtest",
    "SignStrategy": "trader.engine.strategy",
    "StorageError": "storage.errors",
    "SubsetVAR": "models.subset.model",
    "VAR": "models.var",
    "annotate": "trader.runlog.lookup",
    "backtest": "trader.research.backtest",
    "compare": "trader.research.compare",
    "compare_runs": "trader.runlog.side_by_side",
    "fit": "trader.research.fit",
    "holdout": "trader.research.holdout",
    "identify_arma": "models.arma.identification",
    "leads": "trader.research.leads",
    "load": "trader.runlog.lookup",
    "read_price_file": "trader.data.files",
    "report": "trader.reporting.report",
    "rerun": "trader.runlog.rerun",
    "runs": "trader.runlog.listing",
    "sweep": "trader.research.sweep",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_quickly(_MODULES[name])
    if name not in _HOMES:
        raise AttributeError(f"module 'trader' has no attribute {name!r}")
    return getattr(import_quickly(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]


def _refuse_shadowed_packages() -> None:
    for name in ("models", "storage", "strategies"):
        spec = importlib.util.find_spec(name)
        found = Path(spec.origin).resolve() if spec and spec.origin else None
        if found and found != (Path(__file__).parents[1] / name / "__init__.py").resolve():
            raise ImportError(
                f"{found} hides vartrader's own package `{name}`. Rename it, or run from"
                " another folder."
            )


_refuse_shadowed_packages()
