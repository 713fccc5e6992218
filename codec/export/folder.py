"""Writes an export: the library or module, and the files that go with it."""

import json
import re
from collections.abc import Callable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from zerodelay.errors import InputError
from zerodelay.export import interface, targets
from zerodelay.export.options import options_for
from zerodelay.stream.files import replacing
from zerodelay.stream.modes import configure

C_FILES = "zerodelay.h", "example.c"
WEB_FILES = "zerodelay.mjs", "zerodelay.d.mts", "index.html", "worklet.mjs", "server.py"
C_TYPES = {"int16": "int16_t", "int32": "int32_t", "float32": "float", "float64": "double"}


def export(
    folder: Path,
    triple: str,
    samplerate: int,
    channels: int,
    dtype: str = "int16",
    *,
    cpu: str | None = None,
    force: bool = False,
    announce: Callable[[str], None] = lambda line: None,
    **coding: object,
) -> Mapping[str, Any]:
    """`coding` is what `Encoder` takes, but for tags. Returns the facts that the files were filled with."""
    target, rest = targets.find(triple, cpu), dict(coding)
    restart_interval = rest.pop("restart_interval", None)
    config, mode_options = configure(samplerate, channels, dtype, rest)
    if config.mode != "audio":
        raise InputError(f"the {config.mode} mode stays in Python: only the audio mode is exported")
    names = WEB_FILES if target.is_wasm else C_FILES
    if not force and (taken := [name for name in (target.product, *names) if (folder / name).exists()]):
        raise InputError(f"{folder / taken[0]} exists; --force overwrites it")
    announce(f"zerodelay: compiling for {target.triple}, which takes about half a minute")
    options = options_for(config, mode_options, restart_interval)
    folder.mkdir(parents=True, exist_ok=True)
    code = targets.build(target, options.tobytes())
    facts = {
        "product": target.product,
        "code_size": len(code),
        "target": f"{target.triple}, {target.cpu}",
        "samplerate": config.samplerate,
        "channels": config.channels,
        "dtype": config.dtype,
        "c_type": C_TYPES[config.dtype],
        "js_type": f"{config.dtype.capitalize()}Array",
        "step": config.resolution,
        "options": json.dumps(coding),
        "encoder_size": int(options["encoder_size"]),
        "decoder_size": int(options["decoder_size"]),
        "decoder_frame_size": int(options["decoder_frame_size"]),
        **{name.lower(): value for name, value in vars(interface).items() if name.isupper()},
    }
    files = {name: _filled(name, facts) for name in names} | {target.product: code}
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
    return facts


def _filled(name: str, facts: Mapping[str, object]) -> bytes:
    template = (resources.files(__package__) / "templates" / name).read_text("utf-8")
    return re.sub(r"@(\w+)@", lambda found: str(facts[found[1]]), template).encode()
