/** zerodelay, an audio codec with no delay. The encoder's options are @options@. */

export interface Arrays {
  int16: Int16Array<ArrayBuffer>;
  int32: Int32Array<ArrayBuffer>;
  float32: Float32Array<ArrayBuffer>;
  float64: Float64Array<ArrayBuffer>;
}

/** What the encoder takes. Integers use their whole range. For floats, full scale is 1. */
export const sampleRate: @samplerate@;
export const channels: @channels@;
export const dtype: "@dtype@";
export const SampleArray: typeof @js_type@;
/** The distance between the source's values, or 0. With lossless or max_error, samples are multiples of it. */
export const step: number;

export class CodecError extends Error {
  code: "BAD_ARGUMENT" | "BAD_SAMPLE" | "TOO_SMALL" | "DAMAGED" | "CUT_SHORT" | "UNSUPPORTED";
}

/** A WebAssembly.Module. An AudioWorklet cannot fetch one, so hand it this in `processorOptions`. */
export type Codec = object;

/** Compiles zerodelay.wasm, from beside this module or from a URL, which may be relative to this module. */
export function load(place?: URL | string): Promise<Codec>;

/** Writes the bytes that Python's `zerodelay.Encoder` writes for the same calls. */
export class Encoder {
  constructor(codec: Codec);
  /** Bytes that decode to every frame given so far. Samples are interleaved. */
  encode(samples: @js_type@): Uint8Array<ArrayBuffer>;
  /** Sends a restart point with the next frames, at which a listener can join. */
  restart(): void;
  /** The closing bytes, which tell a whole stream from one that was cut short. */
  close(): Uint8Array<ArrayBuffer>;
}

/** Reads any byte stream of the audio mode, cut anywhere. An error in the stream is final. */
export class Decoder<Dtype extends keyof Arrays = keyof Arrays> {
  /**
   * With `join`, it starts at the first restart point. Without `dtype`, it gives the one that was encoded,
   * and refuses a stream of another that is joined on.
   */
  constructor(codec: Codec, options?: { join?: boolean; dtype?: Dtype });
  /** Undefined until a header or a restart point has come. */
  readonly sampleRate: number | undefined;
  readonly channels: number | undefined;
  /** The interleaved samples that these bytes complete. */
  decode(bytes: Uint8Array | ArrayBuffer): Arrays[Dtype];
  /** Throws unless the bytes so far end a whole stream. */
  close(): void;
}
