/* usage: damage [COUNT]
 * Flips a bit of each byte in turn, and then judges COUNT files with seeded damage. */
#include "mailbox/samples.h"
#include "mailbox/standalone.h"

#include <inttypes.h>
#include <unistd.h>

enum { SECONDS_FOR_ONE = 60 };

static size_t outcomes[OUTCOME_KINDS];

static sample_outcome judge(const file_image *image, file_image *sound)
{
    alarm(SECONDS_FOR_ONE);
    const sample_outcome outcome = sample_judge(image, sound);
    outcomes[outcome]++;
    return outcome;
}

static void report(const char *what)
{
    printf("%s: %zu refused, %zu reported, %zu taken for a torn put, %zu harmless\n", what,
           outcomes[OUTCOME_REFUSED], outcomes[OUTCOME_REPORTED], outcomes[OUTCOME_AS_TORN],
           outcomes[OUTCOME_HARMLESS]);
    memset(outcomes, 0, sizeof outcomes);
}

static void flip_in_each_byte(file_image *sound, sample_kind kind)
{
    file_image image = *sound;
    for (size_t at = 0; at < sound->size; at++) {
        snprintf(trial, sizeof trial, "sample %d, byte %zu", (int)kind, at);
        image.bytes[at] ^= (unsigned char)(1 << (at / 8 + kind) % 8);
        REQUIRE(judge(&image, sound) == OUTCOME_REFUSED || at >= sizeof(creel_file_header));
        image.bytes[at] = sound->bytes[at];
    }
}

int main(int argc, char **argv)
{
    static file_image samples[SAMPLE_KINDS];
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample_make(&samples[kind], kind);
        REQUIRE(sample_judge(&samples[kind], &samples[kind]) == OUTCOME_HARMLESS);
        flip_in_each_byte(&samples[kind], kind);
    }
    report("flipped bits");

    const uint64_t count = count_argument(argc, argv, 5000);
    for (uint64_t seed = 0; seed < count; seed++) {
        snprintf(trial, sizeof trial, "seed %" PRIu64, seed);
        file_image image = samples[seed % SAMPLE_KINDS];
        sample_damage(&image, seed);
        judge(&image, &samples[seed % SAMPLE_KINDS]);
        if (seed % 10 == 0)
            sample_exercise_open(&samples[SAMPLE_BUSY], (size_t)(seed / 10 % samples[SAMPLE_BUSY].size),
                                 (unsigned char)(1 << seed / 10 % 7));
    }
    report("damaged files");
    return 0;
}
