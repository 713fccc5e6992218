"""The compile cache never gives stale or swapped code, and is never needed."""

import os
import shutil
import subprocess
import sys

import pytest

import zerodelay.jit

CALLEE = "from toy.jit import inline\n\n@inline\ndef amount():\n    return {}\n"
CALLER = """
from toy.callee import amount
from toy.jit import kernel

@kernel
def add(x):
    return x + amount()
"""


@pytest.fixture
def start(tmp_path):
    """Starts a process that prints `add(argument)` and whether that came from the cache."""
    (tmp_path / "toy").mkdir()
    shutil.copy(zerodelay.jit.__file__, tmp_path / "toy")
    (tmp_path / "toy" / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "toy" / "caller.py").write_text(CALLER)

    def process(argument, cache=tmp_path / "cache"):
        script = f"from toy.caller import add; print(add({argument}), bool(add.stats.cache_hits))"
        environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(cache))
        command = [sys.executable, "-B", "-c", script]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    return process


def results(*processes):
    return [process.communicate()[0].strip() for process in processes]


def test_a_change_in_a_callees_file_is_noticed(start, tmp_path):
    assert results(start(1)) + results(start(1)) == ["2 False", "2 True"]
    (tmp_path / "toy" / "callee.py").write_text(CALLEE.format(5))
    assert results(start(1)) == ["6 False"]
    assert not list((tmp_path / "toy").rglob("*.nb?"))


def test_two_first_runs_keep_their_own_code(start):
    assert results(start(1), start(1.5)) == ["2 False", "2.5 False"]
    assert results(start(1), start(1.5)) == ["2 True", "2.5 True"]


def test_nowhere_to_write_is_no_obstacle(start, tmp_path):
    assert results(start(1, cache=tmp_path / "toy" / "jit.py" / "impossible")) == ["2 False"]
