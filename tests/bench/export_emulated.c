/* Codes the file "input" into "output" under qemu, and leaves the last call's code in "result".
 * The input's first byte is the format to decode to, or 9 to encode. */

#include <stdio.h>

#include "zerodelay.h"

static uint8_t memory[400000], data[40000];

#ifdef __thumb__
extern void _start(void);

static void reset(void) {
    *(volatile uint32_t *)0xE000ED88 |= 0xF << 20; /* Switch the FPU on. */
    _start();
}

__attribute__((used, section(".vectors"))) static const void *const vectors[] = {memory + sizeof memory, reset};
#endif

static int32_t encode(FILE *input, FILE *output) {
    static zd_sample pcm[100][ZD_CHANNELS];
    ZdEncoder *encoder = (ZdEncoder *)memory;
    int32_t frames, size = zd_encoder_init(encoder, sizeof memory);
    do {
        frames = fread(pcm, sizeof pcm[0], 100, input);
        size = frames ? zd_encode(encoder, pcm[0], frames, data, sizeof data)
                      : zd_encoder_close(encoder, data, sizeof data);
        if (size < 0) return size;
        fwrite(data, 1, size, output);
    } while (frames);
    return ZD_OK;
}

static int32_t decode(FILE *input, FILE *output, int format) {
    static double pcm[500];
    ZdDecoder *decoder = (ZdDecoder *)memory;
    zd_decoder_init(decoder, sizeof memory, 0);
    for (int32_t size; (size = fread(data, 1, 999, input)) > 0;) {
        for (int32_t at = 0, taken, count; at < size; at += taken) {
            if ((taken = zd_decoder_push(decoder, data + at, size - at)) < 0) return taken;
            while ((count = zd_decoder_pull(decoder, pcm, format, 500)) > 0)
                fwrite(pcm, format == ZD_INT16 ? 2 : format == ZD_FLOAT64 ? 8 : 4, count, output);
        }
    }
    return zd_decoder_close(decoder);
}

int main(void) {
    FILE *input = fopen("input", "rb"), *output = fopen("output", "wb"), *result = fopen("result", "w");
    int job = fgetc(input);
    fprintf(result, "%d", (int)(job == 9 ? encode(input, output) : decode(input, output, job)));
    return fclose(output) | fclose(result);
}
