"""Compute every table."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from trader.replication import market, simulation
from trader.replication.table import ReplicatedTable, Sizes

log = logging.getLogger("trader")


def replicate_paper(
    closes: pd.DataFrame, sizes: Sizes, jobs: int | None = None
) -> dict[str, ReplicatedTable]:
    """The sections in the paper's order. They are seeded, and do not depend on `jobs`."""
    window = market.PaperWindow.of(closes)
    usual = market.PaperWindow.of(closes, by_previous_close=True)
    sections = {"table1": market.table1(window), "table3": simulation.table3()}
    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        log.info("Simulating Tables 4 to 6")
        sections["table4"] = simulation.table4(sizes, pool.map)
        sections["table5"], sections["table6"] = simulation.tables5_and_6(sizes, pool.map)
        log.info("Running the paper's genetic algorithm %d times", sizes.replications)
        sections["table7"] = market.table7(window, usual)
        sections["table8"], sections["spread"] = market.table8_and_spread(window, sizes, pool.map)
        sections["table9"] = market.table9(window, sizes)
        log.info("Running our own search")
        sections["search"], sections["aic"] = market.searches(window, sizes, pool.map)
    return sections
