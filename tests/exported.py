"""Calls an export's C functions, natively or in WebAssembly, with guard bytes around their memory."""

import ctypes
import platform
import shutil
import subprocess

import numpy as np
import wasmtime

from zerodelay.bitstream.config import DTYPES
from zerodelay.export import interface

HOST = f"{platform.machine()}-linux-gnu"
CAN_LINK = (
    platform.system() == "Linux" and platform.machine() in ("x86_64", "aarch64") and bool(shutil.which("cc"))
)
ARENA, GUARD, FILLING = 1 << 27, 64, 0xA5


class Refused(Exception):
    @property
    def code(self):
        return self.args[0]


class Export:
    """Areas are handed out in turn, at odd addresses unless they hold samples."""

    def __init__(self, folder):
        self.folder = folder
        if (folder / "zerodelay.wasm").exists():
            store = wasmtime.Store()
            calls = wasmtime.Instance(
                store, wasmtime.Module.from_file(store.engine, folder / "zerodelay.wasm"), []
            )
            calls = calls.exports(store)
            self._base = calls["__heap_base"].value(store)
            calls["memory"].grow(store, ARENA >> 16)
            self._memory = np.frombuffer(calls["memory"].get_buffer_ptr(store), np.uint8)[self._base :]
            self._call = lambda name, *arguments: calls[name](store, *arguments)
        else:
            whole = ["-Wl,--whole-archive", "libzerodelay.a", "-Wl,--no-whole-archive"]
            subprocess.run(["cc", "-shared", *whole, "-lm", "-o", "shared.so"], cwd=folder, check=True)
            library, self._memory = ctypes.CDLL(folder / "shared.so"), np.empty(ARENA, np.uint8)
            self._base = self._memory.ctypes.data
            self._call = lambda name, *arguments: library[name](*map(ctypes.c_int64, arguments))
        self._ends = []

    def __call__(self, name, *arguments):
        """Arrays go as pointers."""
        origin = self._base - self._memory.ctypes.data
        result = self._call(
            name, *(a.ctypes.data + origin if isinstance(a, np.ndarray) else a for a in arguments)
        )
        if result < 0:
            raise Refused(result, name)
        return result

    def area(self, count, dtype="uint8"):
        size = np.dtype(dtype).itemsize
        start = (self._ends[-1][1] if self._ends else 0) + 2 * GUARD & -GUARD | size
        start, stop = start + GUARD, start + GUARD + count * size
        self._memory[start - GUARD : start] = self._memory[stop : stop + GUARD] = FILLING
        self._ends.append((start, stop))
        return self._memory[start:stop].view(dtype)

    def copy(self, values):
        (area := self.area(values.size, values.dtype))[:] = values.ravel()
        return area

    def release(self):
        """Check the guards, and free every area."""
        ends, self._ends = self._ends, []
        for start, stop in ends:
            assert (self._memory[start - GUARD : start] == FILLING).all()
            assert (self._memory[stop : stop + GUARD] == FILLING).all()

    def encoder(self):
        self("zd_encoder_init", state := self.area(self("zd_encoder_size")), len(state))
        return state

    def encode(self, calls):
        """The bytes of each call and of closing. A call of None asks for a restart point."""
        state, results = self.encoder(), []
        arrays = [frames for frames in calls if frames is not None]
        pcm = self.area(max(frames.size for frames in arrays), arrays[0].dtype)
        data = self.area(self("zd_encode_bound", max(map(len, arrays))))
        try:
            for frames in calls:
                if frames is None:
                    self("zd_encoder_restart", state)
                    continue
                pcm[: frames.size], room = (
                    frames.ravel(),
                    data[len(data) - self("zd_encode_bound", len(frames)) :],
                )
                results.append(room[: self("zd_encode", state, pcm, len(frames), room, len(room))].tobytes())
            room = data[len(data) - self("zd_encode_bound", 0) :]
            return [*results, room[: self("zd_encoder_close", state, room, len(room))].tobytes()]
        finally:
            self.release()

    def decode(self, data, dtype, *, cuts=(), room=4096, size=None, join=False, heard=None):
        """Frames by channels. What came before an error is left in the list `heard`."""
        state, heard = self.area(size or self("zd_decoder_size", 8)), [] if heard is None else heard
        pcm, info, stream = (
            self.area(room, dtype),
            self.area(3, "int32"),
            self.copy(np.frombuffer(data, np.uint8)),
        )
        try:
            self("zd_decoder_init", state, len(state), int(join))
            for piece in np.split(stream, cuts):
                while len(piece):
                    piece = piece[self("zd_decoder_push", state, piece, len(piece)) :]
                    while count := self("zd_decoder_pull", state, pcm, DTYPES.index(pcm.dtype.name), room):
                        heard.append(pcm[:count].copy())
            self("zd_decoder_close", state)
            self("zd_decoder_info", state, info)
            return np.concatenate([pcm[:0], *heard]).reshape(-1, info[1])
        finally:
            self.release()

    def survives(self, data, choose):
        """Returns the float64 samples, or the error's code. Memory is often too short."""
        size = choose.one_of([self("zd_decoder_size", 64)] * 3 + [20_000 + choose.below(200_000)])
        heard, cuts, room = [], sorted(choose.below(len(data)) for _ in range(3)), 64 + choose.below(4000)
        try:
            return self.decode(
                data, "float64", cuts=cuts, room=room, size=size, join=choose.below(8) == 7, heard=heard
            )
        except Refused as refusal:
            assert interface.UNSUPPORTED <= refusal.code <= interface.TOO_SMALL
            return refusal.code
        finally:
            assert all(np.isfinite(part).all() for part in heard)
