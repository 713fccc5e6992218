"""The codecs that the benchmarks compare with. Each turns a clip into bytes and back, lag removed."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measures import resample, to_int16


class Cost(NamedTuple):
    seconds: float  # of processor time
    megabytes: float  # resident, at the peak


def run(command, data):
    """A program's output and cost. `{in}` and `{out}` in the command are files."""
    with tempfile.TemporaryDirectory() as folder:
        source, target, usage = (Path(folder, name) for name in ("in.raw", "out.raw", "usage"))
        source.write_bytes(data)
        words = [word.format_map({"in": source, "out": target}) for word in command.split()]
        subprocess.run(["time", "-f", "%U %S %M", "-o", usage, *words], check=True)
        user, system, kilobytes = map(float, usage.read_text().split())
        return target.read_bytes(), Cost(user + system, kilobytes / 1024)


def fit(data, frames, channels, lag=0):
    samples = np.frombuffer(data, "<i2").reshape(-1, channels)[lag : lag + frames]
    return np.pad(samples, ((0, frames - len(samples)), (0, 0)))


class Ffmpeg(NamedTuple):
    """A codec that takes samples whatever their rate, `width` channels at a time."""

    name: str
    encoder: str
    reader: str
    width: int = 1
    lag: int = 0

    @property
    def delay(self):
        return f"{self.lag} samples"

    def encode(self, samples):
        raw = f"-f s16le -ar 48000 -ac {self.width}"
        return run(f"ffmpeg -v error {raw} -i {{in}} {self.encoder} {{out}}", samples.tobytes())

    def decode(self, data):
        return run(f"ffmpeg -v error {self.reader} -i {{in}} -f s16le {{out}}", data)

    def round_trip(self, clip, damage=bytes):
        """The decoded samples and the bits a sample. An odd channel is doubled to make a pair."""
        (frames, channels), parts, size = clip.samples.shape, [], 0
        padded = np.pad(clip.samples, ((0, self.lag + -(frames + self.lag) % 1024), (0, 0)))  # whole packets
        padded = np.pad(padded, ((0, 0), (0, -channels % self.width)), "edge")
        for first in range(0, channels, self.width):
            data, _ = self.encode(padded[:, first : first + self.width])
            parts.append(fit(self.decode(damage(data))[0], frames, self.width, self.lag))
            size += len(data)
        return np.hstack(parts)[:, :channels], 8 * size / padded.size


def g726(bits):
    encoder = f"-strict unofficial -c:a g726 -code_size {bits} -b:a {48000 * bits} -f g726"
    return Ffmpeg("G.726", encoder, f"-strict unofficial -f g726 -code_size {bits} -sample_rate 48000")


G722 = Ffmpeg("G.722", "-c:a g722 -f g722", "-f g722", lag=22)
APTX = Ffmpeg("aptX", "-c:a aptx -f aptx", "-f aptx", width=2, lag=90)
IMA = Ffmpeg("IMA ADPCM", "-c:a adpcm_ima_wav -f wav", "-f wav")
COPY = Ffmpeg("copy", "-f s16le", "-f s16le -ar 48000")


class WavPack(NamedTuple):
    bits: int
    name = "WavPack hybrid"
    delay = "a block"

    def round_trip(self, clip):
        raw = f"--raw-pcm={clip.samplerate},16,{clip.samples.shape[1]}"
        data, _ = run(
            f"wavpack -q -y -hh -x6 -s0 -b{self.bits} {raw} {{in}} -o {{out}}", clip.samples.tobytes()
        )
        decoded, _ = run("wvunpack -q -y --raw {in} -o {out}", data)
        return fit(decoded, *clip.samples.shape), 8 * len(data) / clip.samples.size


class Lossless(NamedTuple):
    name: str
    encoder: str
    decoder: str

    def encode(self, samples, samplerate):
        form = {"rate": samplerate, "channels": samples.shape[1], "in": "{in}", "out": "{out}"}
        return run(self.encoder.format_map(form), samples.tobytes())

    def decode(self, data):
        return run(self.decoder, data)


def flac(level):
    raw = "--force-raw-format --endian=little --sign=signed"
    form = "--bps=16 --channels={channels} --sample-rate={rate} --no-padding --no-seektable"
    files = "{in} -o {out}"
    return Lossless(f"flac {level}", f"flac -s {level} {raw} {form} {files}", f"flac -s -d {raw} {files}")


def wavpack(level):
    encoder = f"wavpack -q -y {level} --raw-pcm={{rate}},16,{{channels}} {{in}} -o {{out}}"
    return Lossless(f"wavpack {level}", encoder, "wvunpack -q -y --raw {in} -o {out}")


class Framed(NamedTuple):
    """A transform codec in 2.5 ms frames, a channel at a time. It is given 48 kHz for rates that it lacks."""

    bits: int
    delay = "5 ms"

    def round_trip(self, clip):
        rate = clip.samplerate if clip.samplerate in (8000, 16000) else 48000
        frame_bytes = max(self.fewest_bytes, self.bits * clip.samplerate // 3200)
        channels = to_int16(resample(clip.samples, clip.samplerate, rate)).T
        decoded = np.stack([self.code(channel, rate, frame_bytes) for channel in channels], axis=1)
        decoded = to_int16(resample(decoded, rate, clip.samplerate))
        return fit(decoded.tobytes(), *clip.samples.shape), 3200 * frame_bytes / clip.samplerate


class Opus(Framed):
    name, fewest_bytes = "Opus low-delay", 2

    def code(self, samples, rate, frame_bytes):
        options = f"-c:a libopus -application lowdelay -frame_duration 2.5 -vbr off -b:a {3200 * frame_bytes}"
        data, _ = run(
            f"ffmpeg -v error -f s16le -ar {rate} -i {{in}} {options} -f ogg {{out}}", samples.tobytes()
        )
        decoded, _ = run("ffmpeg -v error -i {in} -f s16le {out}", data)
        return resample(np.frombuffer(decoded, "<i2"), 48000, rate)


class Lc3plus(Framed):
    name, fewest_bytes = "LC3plus", 20

    def code(self, samples, rate, frame_bytes):
        import lc3

        encoder, decoder = lc3.Encoder(2500, rate), lc3.Decoder(2500, rate)
        length, lag = encoder.get_frame_samples(), encoder.get_delay_samples()
        frames = np.pad(samples, (0, lag + -(len(samples) + lag) % length)).reshape(-1, length)
        coded = (encoder.encode(frame.tobytes(), frame_bytes, bit_depth=16) for frame in frames)
        return np.frombuffer(b"".join(decoder.decode(frame, bit_depth=16) for frame in coded), "<i2")[lag:]
