"""An upgrade replaces the sources and leaves Numba's cache behind, as pip does."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import models

KERNELS = """
from models import penalty
from models.compiled import kernel

@kernel()
def score(terms):
    return penalty.charge(terms)
"""
PENALTY = """
from models.compiled import kernel
from models.constants import PRICE

@kernel()
def charge(terms):
    return PRICE * terms
"""
RUN = "from models.scoring import score; print(score(10), len(score.stats.cache_hits))"


@pytest.fixture
def install(tmp_path):
    package = tmp_path / "models"
    package.mkdir()
    shutil.copy(Path(models.__file__).with_name("compiled.py"), package)

    def write_and_run(**sources):
        for name, source in sources.items():
            (package / f"{name}.py").write_text(source)
        command = [sys.executable, "-B", "-c", RUN]
        output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        score, cache_hits = map(int, output.stdout.split())
        return score, "cached" if cache_hits else "compiled"

    return write_and_run


def test_a_kernel_is_compiled_again_when_anything_that_it_imports_changes(install):
    first = install(__init__="", scoring=KERNELS, penalty=PENALTY, constants="PRICE = 2")
    assert first == (20, "compiled")
    assert install(unrelated="PRICE = 9") == (20, "cached")
    assert install(constants="PRICE = 3") == (30, "compiled")
