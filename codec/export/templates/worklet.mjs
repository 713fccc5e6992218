// Encodes the microphone and plays what comes back, on the audio thread. Bytes pass through its port.

import { Decoder, Encoder, SampleArray, channels, dtype, sampleRate, step } from "./zerodelay.mjs";

const FULL_SCALE = { int16: 2 ** 15, int32: 2 ** 31 }[dtype] ?? 1;
const RESERVE = 0.02 * sampleRate * channels; // samples that gather before playing, against jitter
const MOST_QUEUED = 0.5 * sampleRate * channels;

function asSample(value) {
  if (!step) return value;
  return Math.max(-FULL_SCALE, Math.min(Math.round((value * FULL_SCALE) / step) * step, FULL_SCALE - step));
}

class RoundTrip extends AudioWorkletProcessor {
  queue = [];
  queued = 0;
  offset = 0; // into the queue's first array
  playing = false;

  constructor({ processorOptions: { codec } }) {
    super();
    this.encoder = new Encoder(codec);
    const decoder = new Decoder(codec, { dtype: "float32" });
    this.port.onmessage = ({ data }) => {
      const samples = decoder.decode(data);
      if (!samples.length || this.queued > MOST_QUEUED) return;
      this.queue.push(samples);
      this.queued += samples.length;
    };
  }

  process([input], [output]) {
    const length = output[0].length * channels;
    if (input.length) {
      const samples = new SampleArray(length);
      for (let at = 0; at < length; at++) samples[at] = asSample(input[at % channels][(at / channels) | 0]);
      const bytes = this.encoder.encode(samples);
      this.port.postMessage(bytes, [bytes.buffer]);
    }
    this.playing = this.queued >= length + (this.playing ? 0 : RESERVE);
    for (let at = 0; this.playing && at < length; at++) output[at % channels][(at / channels) | 0] = this.next();
    return true;
  }

  next() {
    const sample = this.queue[0][this.offset++];
    if (this.offset === this.queue[0].length) {
      this.queue.shift();
      this.offset = 0;
    }
    this.queued--;
    return sample;
  }
}

registerProcessor("round-trip", RoundTrip);
