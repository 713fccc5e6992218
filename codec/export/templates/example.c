/* Pipes raw PCM through zerodelay.
 *
 *     cc example.c libzerodelay.a -lm -o example
 *     ./example encode < in.raw > coded.zdc       @channels@ x @dtype@ at @samplerate@ Hz
 *     ./example decode < coded.zdc > out.raw      in the format that was encoded
 *     ./example join < part.zdc > out.raw         the same, from the first restart point
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zerodelay.h"

enum { FRAMES = 256, BYTES = 256, SAMPLES = 1024 };

static void fail(const char *reason) {
    fprintf(stderr, "example: %s\n", reason);
    exit(1);
}

static int32_t check(int32_t result) {
    if (result < 0) fail(zd_strerror(result));
    return result;
}

static void emit(const void *data, size_t size) {
    if (fwrite(data, 1, size, stdout) != size || fflush(stdout)) fail("cannot write");
}

static void encode(void) {
    static zd_sample pcm[FRAMES][ZD_CHANNELS];
    int32_t room = check(zd_encode_bound(FRAMES));
    uint8_t *data = malloc(room);
    ZdEncoder *encoder = malloc(zd_encoder_size());
    check(zd_encoder_init(encoder, zd_encoder_size()));
    for (size_t size; (size = fread(pcm, 1, sizeof pcm, stdin)) > 0;) {
        emit(data, check(zd_encode(encoder, pcm[0], size / sizeof pcm[0], data, room)));
        if (size % sizeof pcm[0]) fail("the input ends within a frame");
    }
    if (ferror(stdin)) fail("cannot read");
    emit(data, check(zd_encoder_close(encoder, data, room)));
    free(encoder);
    free(data);
}

static void decode(int join) {
    static const size_t sizes[] = {2, 4, 4, 8};
    static double pcm[SAMPLES];
    uint8_t data[BYTES];
    int32_t format = -1, memory = zd_decoder_size(64);
    ZdInfo info;
    ZdDecoder *decoder = malloc(memory);
    check(zd_decoder_init(decoder, memory, join));
    for (int32_t size; (size = fread(data, 1, sizeof data, stdin)) > 0;) {
        for (int32_t at = 0, count; at < size;) {
            at += check(zd_decoder_push(decoder, data + at, size - at));
            check(zd_decoder_info(decoder, &info));
            while ((count = check(zd_decoder_pull(decoder, pcm, info.format, SAMPLES))) > 0) {
                if (format >= 0 && format != info.format) fail("the stream's sample format changes");
                format = info.format;
                emit(pcm, count * sizes[format]);
            }
        }
    }
    check(zd_decoder_close(decoder));
    free(decoder);
}

int main(int argc, char **argv) {
    const char *job = argc == 2 ? argv[1] : "";
    if (!strcmp(job, "encode")) encode();
    else if (!strcmp(job, "decode") || !strcmp(job, "join")) decode(!strcmp(job, "join"));
    else fail("usage: example encode|decode|join < input > output");
    return 0;
}
