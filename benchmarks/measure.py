"""Times whole processes."""

import compileall
import functools
import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
ETFS = ("SPY", "QQQ", "IWM", "MDY", "TLT", "GLD")


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    output: str


def measure(*command: object, cores: int | None = None) -> Measured:
    """Run a command to its end, on the first `cores` cores only if that is given."""
    _compile_as_pip_would()
    # GNU time, since a child's own peak would include this process's memory at the fork.
    prefix = ["/usr/bin/time", "--format=%M"]
    if cores:
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        prefix += ["taskset", "--cpu-list", ",".join(map(str, allowed))]
    started = time.perf_counter()
    done = subprocess.run([*prefix, *map(str, command)], capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return Measured(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout)


@functools.cache
def _compile_as_pip_would() -> None:
    """Installed packages come with bytecode. A checkout may have none."""
    for package in ("benchmarks", "models", "storage", "strategies", "trader"):
        compileall.compile_dir(ROOT / package, quiet=1)
