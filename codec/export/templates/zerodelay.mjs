// zerodelay for Node, pages and AudioWorklets. zerodelay.d.mts describes it.

export const sampleRate = @samplerate@;
export const channels = @channels@;
export const dtype = "@dtype@";
export const step = @step@;

const ARRAYS = { int16: Int16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
const FORMATS = Object.keys(ARRAYS);
const ERRORS = {
  [@bad_argument@]: ["BAD_ARGUMENT", "the encoder is closed, or the call is too long"],
  [@bad_sample@]: ["BAD_SAMPLE", "a sample is out of range, or finer than the stream's precision"],
  [@too_small@]: ["TOO_SMALL", "there is not enough memory"],
  [@damaged@]: ["DAMAGED", "the stream is damaged, or is not a zerodelay stream"],
  [@cut_short@]: ["CUT_SHORT", "the stream is cut short"],
  [@unsupported@]: ["UNSUPPORTED", "the stream's format, mode or change of form is not supported"],
};
const PAGE = 65536, BLOCK = 32768, MOST_CHANNELS = 64;

export const SampleArray = ARRAYS[dtype];

export class CodecError extends Error {
  name = "CodecError";

  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

function check(result) {
  if (result < 0) throw new CodecError(...ERRORS[result]);
  return result;
}

export async function load(place = new URL("zerodelay.wasm", import.meta.url)) {
  const url = new URL(place, import.meta.url);
  if (url.protocol === "file:") {
    const { readFile } = await import("node:fs/promises");
    return WebAssembly.compile(await readFile(url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

// Each encoder and decoder has an instance of its own, so the garbage collector frees its memory.
class Instance {
  constructor(codec) {
    this.calls = new WebAssembly.Instance(codec).exports;
    this.state = this.calls.__heap_base.value;
  }

  // The addresses of consecutive areas, the first of them the state's, for which the memory grows.
  lay(...sizes) {
    let end = this.state;
    const addresses = [];
    for (const size of sizes) {
      addresses.push(end);
      end += Math.ceil(size / 16) * 16;
    }
    const missing = end - this.buffer.byteLength;
    if (missing > 0) this.calls.memory.grow(Math.ceil(missing / PAGE));
    return addresses;
  }

  get buffer() {
    return this.calls.memory.buffer;
  }
}

export class Encoder {
  #wasm;

  constructor(codec) {
    const wasm = (this.#wasm = new Instance(codec));
    const size = wasm.calls.zd_encoder_size();
    check(wasm.calls.zd_encoder_init(wasm.lay(size)[0], size));
  }

  encode(samples) {
    if (!(samples instanceof SampleArray)) throw new TypeError(`samples must be a ${SampleArray.name}`);
    if (samples.length % channels) throw new RangeError(`samples must be whole frames of ${channels} channels`);
    const wasm = this.#wasm, frames = samples.length / channels;
    const room = check(wasm.calls.zd_encode_bound(Math.min(frames, 2 ** 31 - 1)));
    const [state, pcm, data] = wasm.lay(wasm.calls.zd_encoder_size(), samples.byteLength, room);
    new SampleArray(wasm.buffer, pcm, samples.length).set(samples);
    return new Uint8Array(wasm.buffer, data, check(wasm.calls.zd_encode(state, pcm, frames, data, room))).slice();
  }

  restart() {
    check(this.#wasm.calls.zd_encoder_restart(this.#wasm.state));
  }

  close() {
    const wasm = this.#wasm, room = wasm.calls.zd_encode_bound(0);
    const [state, data] = wasm.lay(wasm.calls.zd_encoder_size(), room);
    return new Uint8Array(wasm.buffer, data, check(wasm.calls.zd_encoder_close(state, data, room))).slice();
  }
}

export class Decoder {
  #wasm; #data; #pcm; #info; #asked; #dtype;

  constructor(codec, { join = false, dtype } = {}) {
    if (dtype !== undefined && !FORMATS.includes(dtype)) throw new TypeError(`dtype must be one of ${FORMATS}`);
    const wasm = (this.#wasm = new Instance(codec));
    const size = wasm.calls.zd_decoder_size(MOST_CHANNELS);
    const [state, data, pcm, info] = wasm.lay(size, BLOCK, 8 * BLOCK, 12);
    this.#data = new Uint8Array(wasm.buffer, data, BLOCK);
    this.#info = new Int32Array(wasm.buffer, info, 3);
    this.#pcm = pcm;
    this.#asked = this.#dtype = dtype;
    check(wasm.calls.zd_decoder_init(state, size, join ? 1 : 0));
  }

  get sampleRate() {
    return this.#info[0] || undefined;
  }

  get channels() {
    return this.#info[1] || undefined;
  }

  decode(bytes) {
    if (bytes instanceof ArrayBuffer) bytes = new Uint8Array(bytes);
    if (!(bytes instanceof Uint8Array)) throw new TypeError("bytes must be a Uint8Array or an ArrayBuffer");
    const { calls, state } = this.#wasm, parts = [];
    for (let start = 0; start < bytes.length; start += BLOCK) {
      const piece = bytes.subarray(start, start + BLOCK);
      this.#data.set(piece);
      for (let at = 0; at < piece.length; ) {
        at += check(calls.zd_decoder_push(state, this.#data.byteOffset + at, piece.length - at));
        check(calls.zd_decoder_info(state, this.#info.byteOffset));
        if (this.channels) parts.push(this.#pull());
      }
    }
    if (parts.length === 1) return parts[0];
    const samples = new ARRAYS[this.#dtype ?? dtype](parts.reduce((sum, part) => sum + part.length, 0));
    parts.reduce((at, part) => (samples.set(part, at), at + part.length), 0);
    return samples;
  }

  #pull() {
    const { calls, state, buffer } = this.#wasm, found = FORMATS[this.#info[2]];
    this.#dtype ??= found;
    if (!this.#asked && found !== this.#dtype) {
      throw new CodecError("UNSUPPORTED", `the stream changes from ${this.#dtype} to ${found}: give a dtype`);
    }
    const count = check(calls.zd_decoder_pull(state, this.#pcm, FORMATS.indexOf(this.#dtype), BLOCK));
    return new ARRAYS[this.#dtype](buffer, this.#pcm, count).slice();
  }

  close() {
    check(this.#wasm.calls.zd_decoder_close(this.#wasm.state));
  }
}
