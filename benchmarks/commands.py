"""Time each command as a whole process: python -m benchmarks.commands [usual] [long] [tenfold]."""

import argparse
import contextlib
import json
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import tomli_w

import trader
from benchmarks.measure import DATA, ETFS, measure
from tests.markets import COMMAND, quick, simulate, write_prices

DAILY = "--set=schedule.retrain_every=1"


def row(label: str, *arguments: object, cores: int | None = None) -> str:
    seconds, megabytes, output = measure(COMMAND, *arguments, cores=cores)
    fits = f"{json.loads(output)['fits']:>7,} fits" if "--json" in arguments else ""
    print(f"{label:<46}{seconds:>8.2f} s{megabytes:>6.0f} MB{fits}", flush=True)
    return output


def write_config(name: str, **sections: object) -> str:
    Path(f"{name}.toml").write_text(tomli_w.dumps(sections), encoding="utf-8")
    return f"{name}.toml"


def etf_config(name: str = "etfs", **sections: object) -> str:
    files = [str(DATA / "etfs" / f"{symbol}.csv") for symbol in ETFS]
    return write_config(name, data={"files": files}, **sections)


def usual() -> None:
    """Six ETFs, 19 years, the defaults."""
    config = etf_config()
    measure(COMMAND, "fit", config, "--db", "compiled.db")
    row("--help", "--help")
    row("backtest, the sample", "backtest", "--json", "--db", "sample.db")
    row("backtest", "backtest", config, "--json")
    row("backtest, from the cache", "backtest", config, "--json")
    row("report", "report", 1)
    print(f"{'  its size':<46}{Path('report-1.html').stat().st_size / 1e6:>8.2f} MB")
    for arguments in (["runs"], ["show", 1], ["export", 1, "pnl"], ["export", 1, "models"]):
        row(" ".join(map(str, arguments)), *arguments)
    row("fit", "fit", config)
    row("data check", "data", "check", config)
    row("leads", "leads", config)
    row("rerun", "rerun", 1)
    row("prices", "prices", DATA / "etfs" / "SPY.csv")
    row("identify", "identify", DATA / "etfs" / "SPY.csv")
    row("db backup", "db", "backup")
    row("compare subset-var, var and arma", "compare", config, "--json")
    for name, start in (("new", "2024-03-01"), ("old", "2005-12-01")):
        account = etf_config(name, trading={"start": start})
        its_own = (account, f"--db={name}.db")
        step = ("paper", "step", *its_own, "--json", "--as-of")
        row(f"paper step, catching up from {start}", *step, "2024-03-26")
        row(f"paper step, {name} account", *step, "2024-03-27")
        measure(COMMAND, *step, "2024-03-28")
        row(f"paper step that retrains, {name} account", *step, "2024-04-02")
        measure(COMMAND, "paper", "status", *its_own)  # The first one also backtests the past.
        row(f"paper status, {name} account", "paper", "status", *its_own)
        row(f"paper verify, {name} account", "paper", "verify", *its_own)


def long() -> None:
    """The jobs that are mostly model search."""
    config = etf_config()
    measure(COMMAND, "fit", config, "--db", "compiled.db")
    row("backtest, retraining daily", "backtest", config, "--json", DAILY)
    row("the default sweep, one core", "sweep", config, "--json", "--db=one.db", cores=1)
    for label in ("the default sweep, two cores", "the same sweep again"):
        printed = row(label, "sweep", config, "--json", "--db=two.db", cores=2)
    row("its report", "report", json.loads(printed)["run"], "--db=two.db")


def beside(other: str) -> None:
    """The same jobs with another installed version's command."""
    config = etf_config()
    jobs = {
        "backtest": ("backtest", config),
        "backtest, retraining daily": ("backtest", config, DAILY),
        "the default sweep": ("sweep", config),
    }
    for number, command in enumerate((other, COMMAND)):
        measure(command, "backtest", f"--db=compiled-{number}.db")
    print(f"{'':<30}other s  this s  ratio")
    for label, arguments in jobs.items():
        theirs, ours = (
            measure(command, *arguments, f"--db={label}-{number}.db").seconds
            for number, command in enumerate((other, COMMAND))
        )
        print(f"{label:<30}{theirs:>7.1f}{ours:>8.1f}{ours / theirs:>7.2f}", flush=True)


def tenfold() -> None:
    """Simulated inputs at the usual size and at ten times it. The quick `var` bares the engine."""
    sizes = [("usual", 4000, 6, 1), ("days", 40_000, 6, 1), ("symbols", 4000, 60, 1)]
    for name, days, symbols, targets in [*sizes, ("targets", 4000, 60, 60)]:
        Path(name).mkdir()
        names = [f"S{number:02}" for number in range(symbols)]
        dates = pd.bdate_range(end="2024-12-31", periods=days, name="Date")
        write_prices(simulate(symbols=names, dates=dates, dividends=False), name)
        settings = quick(schedule={"window": 250, "retrain_every": "month"})
        config = write_config(
            name, data={"files": f"{name}/*"}, trading={"targets": names[:targets]}, **settings
        )
        size = f"{days:,} days, {symbols} symbols, {targets} traded"
        row(f"backtest: {size}", "backtest", config, f"--db={name}.db")
        row("  export trades", "export", 1, "trades", f"--db={name}.db")
        row("  report", "report", 1, f"--db={name}.db")
        row("  first paper step", "paper", "step", config, "--as-of=2024-12-27", f"--db={name}.db")
        row("  next paper step", "paper", "step", config, "--as-of=2024-12-30", f"--db={name}.db")
    for cells in (20, 200):
        costs = ",".join(str(step / 10) for step in range(1, 1 + cells // 4))
        grid = (f"--vary=costs.slippage_bps={costs}", "--vary=schedule.window=60,120,250,500")
        row(f"sweep of {cells} cells", "sweep", "usual.toml", *grid, f"--db={cells}.db")
    frames = simulate(60)
    for count in (100, 1000):
        for _ in range(count - len(trader.runs(db="many.db"))):
            trader.backtest(quick(), frames, db="many.db")
        row(f"runs, with {count:,} stored", "runs", "--db=many.db")


def main() -> None:
    parts = {part.__name__: part for part in (usual, long, tenfold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["usual"], metavar="PART")
    parser.add_argument("--beside", metavar="COMMAND", help="the path of another version's trader")
    given = parser.parse_args()
    for part in [partial(beside, given.beside)] if given.beside else map(parts.get, given.parts):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            part()


if __name__ == "__main__":
    main()
