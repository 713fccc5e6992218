/* zerodelay: an audio codec with no delay. Link libzerodelay.a and the maths library (-lm).
 *
 * Built for @target@, with the encoder's options @options@.
 *
 * To encode:
 *
 *     ZdEncoder *encoder = malloc(zd_encoder_size());
 *     zd_encoder_init(encoder, zd_encoder_size());
 *     int32_t size = zd_encode(encoder, pcm, frames, data, zd_encode_bound(frames));
 *
 * Those bytes decode to every frame given so far. To decode them, however they were cut:
 *
 *     ZdDecoder *decoder = malloc(zd_decoder_size(2));
 *     zd_decoder_init(decoder, zd_decoder_size(2), 0);
 *     for (int32_t at = 0, result; at < size;) {
 *         if ((result = zd_decoder_push(decoder, data + at, size - at)) < 0) return result;
 *         at += result;
 *         while ((result = zd_decoder_pull(decoder, pcm, ZD_INT16, room)) > 0) play(pcm, result);
 *         if (result < 0) return result;
 *     }
 *
 * The library does not allocate, has no global state and does no I/O. You provide the memory of each
 * encoder and decoder, at any alignment, and must not move it while it is in use. Use each from one thread
 * at a time. Leave the processor rounding to nearest, as it does unless told.
 *
 * A frame is one sample of each channel, and samples are interleaved. A negative result is a ZdError.
 */

#ifndef ZERODELAY_H
#define ZERODELAY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ZdError {
    ZD_OK = @ok@,
    ZD_BAD_ARGUMENT = @bad_argument@, /* null, out of range, not initialized, or closed */
    ZD_BAD_SAMPLE = @bad_sample@,   /* see zd_encode */
    ZD_TOO_SMALL = @too_small@,    /* the memory or the room given */
    ZD_DAMAGED = @damaged@,      /* bytes are wrong, missing, repeated, or not a zerodelay stream */
    ZD_CUT_SHORT = @cut_short@,    /* the stream lacks its end */
    ZD_UNSUPPORTED = @unsupported@   /* a later format, another mode, or a change of sample rate or channels */
};

static inline const char *zd_strerror(int32_t error) {
    switch (error) {
    case ZD_BAD_ARGUMENT: return "an argument is invalid";
    case ZD_BAD_SAMPLE: return "a sample is out of range, or finer than the stream's precision";
    case ZD_TOO_SMALL: return "there is not enough memory or room";
    case ZD_DAMAGED: return "the stream is damaged, or is not a zerodelay stream";
    case ZD_CUT_SHORT: return "the stream is cut short";
    case ZD_UNSUPPORTED: return "the stream's format, mode or change of form is not supported";
    default: return error < 0 ? "unknown error" : "no error";
    }
}

/* ---- The encoder. It writes the bytes that zerodelay.Encoder writes for the same calls. */

#define ZD_SAMPLE_RATE @samplerate@
#define ZD_CHANNELS @channels@
typedef @c_type@ zd_sample; /* Integers use their whole range. For floats, full scale is 1. */

typedef struct ZdEncoder ZdEncoder;

/* The bytes that an encoder needs: @encoder_size@. */
int32_t zd_encoder_size(void);

/* Begins a stream, in `size` bytes of memory. */
int32_t zd_encoder_init(ZdEncoder *encoder, int32_t size);

/* The room that zd_encode needs for so many frames. It is also scratch space, so it is far more than is
 * returned. Frames whose bound would pass 2 GB are ZD_BAD_ARGUMENT. */
int32_t zd_encode_bound(int32_t frames);

/* Codes any number of frames, and returns the bytes written to `data`. The first call's begin with the
 * header. After an error, nothing has changed.
 *
 * A float must be finite and within 2^40. With lossless or max_error, a sample must also fit the export's
 * subtype: for PCM_24 in an int32_t, its low byte is 0. Any other is ZD_BAD_SAMPLE. */
int32_t zd_encode(ZdEncoder *encoder, const zd_sample *pcm, int32_t frames, uint8_t *data, int32_t room);

/* Sends a restart point with the next frames, at which a listener can join. They also come by themselves,
 * every few seconds unless restart_interval was given. */
int32_t zd_encoder_restart(ZdEncoder *encoder);

/* Ends the stream, and returns the bytes written to `data`. It needs zd_encode_bound(0) of room. */
int32_t zd_encoder_close(ZdEncoder *encoder, uint8_t *data, int32_t room);

/* ---- The decoder. It reads any byte stream of the audio mode, whatever the export's options. */

enum ZdFormat { ZD_INT16, ZD_INT32, ZD_FLOAT32, ZD_FLOAT64 };

typedef struct ZdDecoder ZdDecoder;

typedef struct {
    int32_t sample_rate;
    int32_t channels;
    int32_t format; /* the ZdFormat that was encoded. A stream that is joined on may bring another. */
} ZdInfo;

/* The bytes that a decoder needs for any stream of up to so many channels, from 1 to 64. */
int32_t zd_decoder_size(int32_t channels);

/* The far fewer that it needs for streams with this export's options, encoded in calls of up to so many
 * frames: @decoder_size@, and @decoder_frame_size@ for each frame. */
int32_t zd_decoder_size_for_calls(int32_t frames);

/* Sets up a decoder in `size` bytes of memory. A stream that needs more is ZD_TOO_SMALL when it comes.
 * If `join` is not 0, bytes are passed over up to the first header or restart point. */
int32_t zd_decoder_init(ZdDecoder *decoder, int32_t size, int32_t join);

/* Takes bytes up to the end of the next block of samples, and returns how many it took. It takes no more
 * until those samples have been pulled. Any bytes at all are safe to give.
 *
 * An error in the stream is final, and every later call repeats it. To go on from the next restart point,
 * call zd_decoder_init with `join`, and push the failed call's bytes again, all but the first. */
int32_t zd_decoder_push(ZdDecoder *decoder, const uint8_t *data, int32_t size);

/* Decodes whole frames into `pcm`, which has room for so many samples of a ZdFormat. Returns the samples
 * written, which is 0 when it needs more bytes. Full scale is the same level in each format. */
int32_t zd_decoder_pull(ZdDecoder *decoder, void *pcm, int32_t format, int32_t room);

/* Describes the stream. Its channels are 0 until a header or a restart point has come. The stream chooses
 * them and its rate, so check both before you play it. */
int32_t zd_decoder_info(const ZdDecoder *decoder, ZdInfo *info);

/* ZD_OK if the bytes pushed so far end a whole stream, and otherwise ZD_CUT_SHORT. It changes nothing. */
int32_t zd_decoder_close(const ZdDecoder *decoder);

#ifdef __cplusplus
}
#endif

#endif
