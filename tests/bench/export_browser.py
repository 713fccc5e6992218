"""Plays a recording into the example page as Chromium's microphone, and listens to what the page plays."""

import socket
import subprocess
import sys

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright
from scipy.signal import correlate

import zerodelay as zd

RATE, SECONDS = 44_100, 6  # The fake microphone runs at this rate, and so nothing is resampled.

# Whatever is connected to the speakers is recorded too.
TAP = """
window.played = [];
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target) {
  if (target instanceof AudioDestinationNode) {
    const source = `registerProcessor("tap", class extends AudioWorkletProcessor {
      process([input]) { if (input.length) this.port.postMessage(input[0].slice()); return true; } })`;
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    this.context.audioWorklet.addModule(url).then(() => {
      const tap = new AudioWorkletNode(this.context, "tap", { numberOfOutputs: 0 });
      tap.port.onmessage = ({ data }) => played.push(Array.from(data));
      connect.call(this, tap);
    });
  }
  return connect.call(this, target);
};
"""


def played_by(folder, chromium):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={folder / 'microphone.wav'}"]
    server = subprocess.Popen([sys.executable, folder / "server.py", str(port)], stdout=subprocess.PIPE)
    try:
        server.stdout.readline()
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
            page.add_init_script(TAP)
            page.goto(f"http://localhost:{port}")
            page.click("button")
            page.wait_for_timeout(1000 * SECONDS)
            assert "hearing" in page.inner_text("[role=status]"), page.inner_text("[role=status]")
            page.click("button")
            return np.array(page.evaluate("played"))
    finally:
        server.kill()


def _median_snr(recording, played):
    """Over tenths of a second, each against the stretch of the recording that it matches best."""
    length, ratios = RATE // 10, []
    energies = correlate(recording**2, np.ones(length), "valid")
    for part in played[: len(played) // length * length].reshape(-1, length):
        wanted = recording[np.argmin(energies - 2 * correlate(recording, part, "valid")) :][:length]
        ratios.append(10 * np.log10(np.sum(wanted**2) / max(np.sum((wanted - part) ** 2), 1e-20)))
    return f"{np.median(ratios):.1f}"


def round_trip(folder, samples, options, chromium):
    """The seconds played, the gaps among them, and the first channel's SNR beside that of coding twice."""
    samples = twice = samples[: (SECONDS + 1) * RATE]
    soundfile.write(folder / "microphone.wav", samples, RATE)
    quanta, recording = played_by(folder, chromium), samples[:, 0] / 32768
    sounding = quanta.any(axis=1)
    played, gaps = quanta[sounding].ravel(), np.sum(sounding[:-1] & ~sounding[1:])
    for _ in range(2):
        twice = zd.decode(zd.encode(twice, RATE, **options))[0]
    ratios = _median_snr(recording, played), _median_snr(recording, twice[: len(played), 0] / 32768)
    return [f"{len(played) / RATE:.1f}", str(gaps), *ratios]
