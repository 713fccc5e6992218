"""Each layer imports only those beneath it, and the light commands load no compiler."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from vectors import FOLDER

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"errors", "checks", "generator", "jit", "intrinsics", "vector"},
    {"bitstream"},
    {"online"},
    {"core"},
    {"audio", "universal"},
    {"stream"},
    {"live"},
    {"export"},
    {""},  # the package's own names
    {"cli"},
    {"__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def module_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["zerodelay", *(part for part in parts if part not in ("codec", "__init__"))])


FILES = [path for top in ("codec", "bitstream", "cli") for path in (ROOT / top).rglob("*.py")]
SOURCES = {module_of(path): path for path in FILES if path.parent.name != "templates"}


def imports(module):
    """Wherever they stand, in functions too."""
    names = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                names.add(inner if inner in SOURCES else node.module)
    return names & SOURCES.keys()


def layer(module):
    return [*module.split("."), ""][1]


@pytest.mark.parametrize("module", sorted(SOURCES))
def test_a_module_imports_nothing_that_stands_on_it(module):
    own = layer(module)
    for other in map(layer, imports(module)):
        assert other == own or HEIGHT[other] < HEIGHT[own] or HEIGHT[other] == 0, f"{module} imports {other}"
    assert not any(word in SOURCES[module].read_text("utf-8") for word in ("import_module", "__import__"))


def test_only_the_command_imports_the_file_libraries():
    """mutagen is under the GPL, and PyAV is slow to load."""
    pattern = re.compile(r"^ *(?:import|from) (?:av|mutagen)\b", re.MULTILINE)
    assert {layer(name) for name, path in SOURCES.items() if pattern.search(path.read_text("utf-8"))} == {
        "cli"
    }


def test_no_imports_form_a_cycle():
    assert len(list(TopologicalSorter({name: imports(name) for name in SOURCES}).static_order())) == len(
        SOURCES
    )


@pytest.mark.parametrize(
    "arguments", [["--help"], ["info", FOLDER / "walk-through.zdc"]], ids=["help", "info"]
)
def test_the_light_commands_load_no_numba(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "zerodelay", *arguments]
    loaded = subprocess.run(command, capture_output=True, check=True, text=True).stderr
    assert "click" in loaded
    assert "numba" not in loaded
