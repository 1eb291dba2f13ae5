/* usage: damage [COUNT]
 * Flips each bit before the blocks in turn, and then judges COUNT files with seeded damage. */
#include "mailbox/samples.h"
#include "mailbox/standalone.h"

#include <inttypes.h>
#include <unistd.h>

enum { SECONDS_FOR_ONE = 60 };

static size_t outcomes[OUTCOME_KINDS];

static sample_outcome judge(const file_image *image, sample_kind kind)
{
    alarm(SECONDS_FOR_ONE);
    const sample_outcome outcome = sample_judge(image, kind);
    outcomes[outcome]++;
    return outcome;
}

static void report(const char *what)
{
    printf("%zu %s: %zu refused, %zu with a message reported damaged, %zu harmless\n",
           outcomes[0] + outcomes[1] + outcomes[2], what, outcomes[OUTCOME_REFUSED],
           outcomes[OUTCOME_REPORTED], outcomes[OUTCOME_HARMLESS]);
    memset(outcomes, 0, sizeof outcomes);
}

static void flip_each_bit(file_image *image, sample_kind kind)
{
    const size_t bits = 8 * (size_t)image_layout(image).blocks_at;
    for (size_t bit = 0; bit < bits; bit++) {
        snprintf(trial, sizeof trial, "sample %d, byte %zu, bit %zu", (int)kind, bit / 8, bit % 8);
        image->bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
        REQUIRE(judge(image, kind) == OUTCOME_REFUSED || bit / 8 >= sizeof(creel_file_header));
        image->bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
    }
}

int main(int argc, char **argv)
{
    static file_image samples[SAMPLE_KINDS];
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        sample_make(&samples[kind], kind);
        REQUIRE(sample_judge(&samples[kind], kind) == OUTCOME_HARMLESS);
        flip_each_bit(&samples[kind], kind);
    }
    report("flipped bits");

    const uint64_t count = count_argument(argc, argv, 5000);
    for (uint64_t seed = 0; seed < count; seed++) {
        snprintf(trial, sizeof trial, "seed %" PRIu64, seed);
        file_image image = samples[seed % SAMPLE_KINDS];
        sample_damage(&image, seed);
        judge(&image, (sample_kind)(seed % SAMPLE_KINDS));
        if (seed % 10 == 0)
            sample_exercise_open(&samples[SAMPLE_BUSY], (size_t)(seed / 10 % samples[SAMPLE_BUSY].size),
                                 (unsigned char)(1 << seed / 10 % 7));
    }
    report("damaged files");
    return 0;
}
