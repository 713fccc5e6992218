"""Plays a recording into the example page as Chromium's microphone, and listens to what the page plays."""

import socket
import subprocess
import sys

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright
from scipy.signal import correlate

RATE, SECONDS, QUANTUM = 48_000, 6, 128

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


def round_trip(folder, samples, chromium):
    """The seconds played, the gaps among them, and the median SNR of their tenths, in the first channel."""
    samples = samples[: (SECONDS + 4) * RATE]
    soundfile.write(folder / "microphone.wav", samples, RATE)
    quanta, recording = played_by(folder, chromium), samples[:, 0] / 32768
    sounding, ratios = quanta.any(axis=1), []
    played = quanta[sounding].ravel()
    for part in played[: len(played) // 4800 * 4800].reshape(-1, 4800):
        errors = np.convolve(recording**2, np.ones(4800), "valid") - 2 * correlate(recording, part, "valid")
        wanted = recording[errors.argmin() :][:4800]
        ratios.append(10 * np.log10(np.sum(wanted**2) / max(np.sum((wanted - part) ** 2), 1e-20)))
    gaps = np.sum(sounding[:-1] & ~sounding[1:])
    return [f"{len(played) / RATE:.1f}", str(gaps), f"{np.median(ratios):.1f}"]
