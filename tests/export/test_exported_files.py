"""The command, and the header, module and examples that it writes."""

import io
import re
import shutil
import socket
import subprocess
import sys
from contextlib import redirect_stderr
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from command import refusal
from signals import sound
from vectors import FOLDER, output_of
from websockets import InvalidStatus
from websockets.sync.client import connect

import zerodelay as zd
from zerodelay.cli.commands import zerodelay

SAMPLES = sound(5000, 2)


def in_calls(frames):
    encoder = zd.Encoder(48_000, 2)
    return b"".join([*map(encoder.encode, np.split(SAMPLES, range(frames, 5000, frames))), encoder.close()])


def test_the_c_example_pipes_pcm(built):
    folder = built("c").folder
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(
        ["cc", *strict, "example.c", "libzerodelay.a", "-lm", "-o", "example"], cwd=folder, check=True
    )

    def example(job, data):
        return subprocess.run([folder / "example", job], input=data, capture_output=True, check=False)

    data = example("encode", SAMPLES.tobytes()).stdout
    assert data == in_calls(256)
    assert example("decode", data).stdout == zd.decode(data)[0].tobytes()
    assert example("join", b"noise" + data).stdout == zd.decode(data)[0].tobytes()
    assert example("decode", data[:-1]).stderr == b"example: the stream is cut short\n"


@pytest.mark.skipif(not shutil.which("nm"), reason="needs binutils")
def test_the_library_has_no_state_and_calls_only_for_memory_and_arithmetic(built):
    listing = subprocess.check_output(["nm", "libzerodelay.a"], cwd=built("c").folder, text=True)
    symbols = [line.split()[-2:] for line in listing.splitlines() if " " in line]
    assert {name for kind, name in symbols if kind == "U"} <= {"memcpy", "memmove", "memset"}
    assert all(name.startswith("zd_") for kind, name in symbols if kind.isupper() and kind != "U")
    assert not [name for kind, name in symbols if kind in "bBC"]


def test_the_module_is_at_most_150_kb(built):
    for kind in "fixed", "bitrate", "largest":
        assert (built("wasm32", kind).folder / "zerodelay.wasm").stat().st_size <= 150_000


NODE = """
import assert from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { Decoder, Encoder, load } from "./zerodelay.mjs";

const codec = await load(), bytes = new Uint8Array(readFileSync(0)), pcm = new Int16Array(bytes.buffer);
const encoder = new Encoder(codec), decoder = new Decoder(codec), parts = [], heard = [];
for (let at = 0; at < pcm.length; at += 256) {
  parts.push(encoder.encode(pcm.subarray(at, at + 256)));
  heard.push(decoder.decode(parts.at(-1)));
  assert.equal(heard.at(-1).length, Math.min(256, pcm.length - at));
}
assert.throws(() => decoder.close(), { code: "CUT_SHORT" });
parts.push(encoder.close());
decoder.decode(parts.at(-1));
decoder.close();
assert.deepEqual([decoder.sampleRate, decoder.channels], [48000, 2]);
assert.throws(() => new Encoder(codec).encode(new Float32Array(2)), TypeError);
assert.throws(() => new Decoder(codec).decode(bytes), { code: "DAMAGED" });
writeFileSync("coded", Buffer.concat(parts));
writeFileSync("heard", Buffer.concat(heard.map((part) => new Uint8Array(part.buffer))));
writeFileSync("vector", new Decoder(codec).decode(readFileSync(process.argv[2])));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_module_runs_in_node(built):
    folder = built("wasm32").folder
    (folder / "check.mjs").write_text(NODE)
    subprocess.run(
        ["node", "check.mjs", FOLDER / "pcm-24.zdc"], input=SAMPLES.tobytes(), cwd=folder, check=True
    )
    assert (folder / "coded").read_bytes() == in_calls(128)
    assert (folder / "heard").read_bytes() == zd.decode(in_calls(128))[0].tobytes()
    assert (folder / "vector").read_bytes() == output_of("pcm-24.zdc").tobytes()


def test_the_server_gives_its_page_and_echoes_audio(built):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, address = (
        [sys.executable, built("wasm32").folder / "server.py", str(port)],
        f"//127.0.0.1:{port}",
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert str(port) in server.stdout.readline().decode()
            fetch = build_opener(ProxyHandler({})).open
            assert b"worklet.mjs" in fetch(f"http:{address}/").read()
            with pytest.raises(HTTPError, match="404"):
                fetch(f"http:{address}/server.py")
            with pytest.raises(InvalidStatus, match="403"):
                connect(f"ws:{address}/audio", origin="http://example.org", proxy=None).__enter__()
            with connect(f"ws:{address}/audio", proxy=None) as link:
                link.send(data := zd.Encoder(48_000, 2).encode(SAMPLES))
                assert link.recv() == zd.Encoder(48_000, 2).encode(zd.Decoder().decode(data))
        finally:
            server.kill()


def test_the_command_builds_for_cortex_m_and_keeps_existing_files(tmp_path):
    arguments = [
        "export",
        str(tmp_path),
        "--target",
        "thumbv7em-unknown-none-eabihf",
        "--rate",
        "16000",
        "-b",
        "3",
    ]
    (tmp_path / "example.c").write_text("mine")
    assert "--force" in refusal(*arguments)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with redirect_stderr(io.StringIO()) as said:
        zerodelay.main([*arguments, "--force"], standalone_mode=False)
    assert "libzerodelay.a" in said.getvalue()
    assert "#define ZD_SAMPLE_RATE 16000\n" in (tmp_path / "zerodelay.h").read_text()
    archive = (tmp_path / "libzerodelay.a").read_bytes()
    assert archive[archive.index(b"\x7fELF") + 18] == 40  # The machine is Arm.
    assert b"\x1c\x01" in archive.partition(b"aeabi\0")[2][:80]  # Floats are passed in the FPU's registers.
    if shutil.which("nm"):
        listing = subprocess.check_output(["nm", "libzerodelay.a"], cwd=tmp_path, text=True)
        assert re.findall(r"(\w) __aeabi_d(?:add|sub)", listing) == ["t"] * 4  # Each end has its own.


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target mips-linux-gnu", "aarch64-linux-gnu"),
        ("--target wasm32 --cpu cortex-m4", "generic"),
        ("--target wasm32 --channels 65", "channels"),
        ("--target wasm32 --dtype float32 --lossless", "subtype"),
        ("--target wasm32 --shaping 3", "shaping"),
    ],
)
def test_bad_flags_get_one_line_and_no_folder(tmp_path, flags, cause):
    assert cause in refusal("export", tmp_path / "new", *flags.split())
    assert not (tmp_path / "new").exists()
