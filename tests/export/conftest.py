"""The exports that the tests share. They take a while to build, so one worker runs all these tests."""

from functools import cache
from pathlib import Path

import pytest
from exported import CAN_LINK, HOST, Export

from zerodelay.export.folder import export

KINDS = {
    "fixed": (48_000, 2, "int16", {}),
    "largest": (48_000, 2, "int16", {"bits": 8, "effort": "best"}),
    "bitrate": (16_000, 1, "int32", {"bitrate": 50_000, "subtype": "PCM_24", "restart_interval": 0.3}),
    "lossless": (
        44_100,
        3,
        "float32",
        {"lossless": True, "subtype": "PCM_16", "effort": "fast", "seed": 2**64 - 1},
    ),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("export"))


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    @cache
    def build(target, kind="fixed"):
        if target == "c" and not CAN_LINK:
            pytest.skip("needs Linux and a C compiler")
        *form, options = KINDS[kind]
        export(folder := tmp_path_factory.mktemp(kind), HOST if target == "c" else target, *form, **options)
        library = Export(folder)
        library.form, library.options = form, options
        return library

    return build


@pytest.fixture(params=["c", "wasm32"])
def library(request, built):
    return built(request.param)
