/* Counts words. A reader feeds chunks of text to a bounded queue, workers share a counter, and join
 * ends it. */
#include "support.h"

#include <creel.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "wordfreq [--threads N] [--top N] [FILE...]\n"
    "Prints the commonest words of the files, or of standard input, with their counts.\n"
    "  --threads N  workers (default: one for each CPU)\n"
    "  --top N      words to print (default 20; 0 prints all)";

enum { CHUNK_SIZE = 64 * 1024, BATCH_SIZE = 256 };

/* Whole words. Whoever holds a chunk owns its text. */
struct chunk {
    char *text;
    size_t size;
};
CREEL_DEFINE_QUEUE(chunk_queue, struct chunk);

struct census {
    chunk_queue *chunks;
    creel_counter *words;
    uint64_t bytes; /* the reader's alone */
};

static bool is_letter(char byte)
{
    return (unsigned char)byte >= 128 || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

static void count_words(creel_counter *words, struct chunk chunk)
{
    for (size_t i = 0; i < chunk.size; i++) {
        if (chunk.text[i] >= 'A' && chunk.text[i] <= 'Z')
            chunk.text[i] += 'a' - 'A';
    }

    creel_key batch[BATCH_SIZE];
    size_t count = 0;
    for (size_t end = 0; end < chunk.size; end++) {
        const size_t start = end;
        while (end < chunk.size && is_letter(chunk.text[end]))
            end++;
        if (end > start)
            batch[count++] = creel_bytes(chunk.text + start, end - start);
        if (count == BATCH_SIZE) {
            check(creel_counter_add_many(words, batch, count, NULL));
            count = 0;
        }
    }
    check(creel_counter_add_many(words, batch, count, NULL));
}

static void *work(void *ctx)
{
    const struct census *census = ctx;
    struct chunk chunk;
    while (chunk_queue_get(census->chunks, &chunk, CREEL_FOREVER) == CREEL_OK) {
        count_words(census->words, chunk);
        free(chunk.text);
        check(chunk_queue_task_done(census->chunks, 1));
    }
    return NULL;
}

/* Reads on to the end of the chunk's last word. Leaves that word out, and returns false, if it is too long to
 * be a key. */
static bool finish_word(FILE *input, struct chunk *chunk)
{
    size_t start = chunk->size;
    while (start > 0 && is_letter(chunk->text[start - 1]))
        start--;

    bool fits = true;
    size_t room = chunk->size;
    for (int byte; (byte = getc(input)) != EOF;) {
        if (!is_letter((char)byte)) {
            ungetc(byte, input);
            break;
        }
        if (chunk->size - start == CREEL_KEY_MAX) {
            fits = false;
            continue;
        }
        if (chunk->size == room) {
            room += CHUNK_SIZE;
            chunk->text = check_memory(realloc(chunk->text, room));
        }
        chunk->text[chunk->size++] = (char)byte;
    }
    if (!fits)
        chunk->size = start;
    return fits;
}

/* Returns false, having said why, if any of the file went uncounted. */
static bool read_file(struct census *census, const char *name)
{
    FILE *input = open_input(name);
    if (!input)
        return false;

    bool complete = true;
    for (bool first = true; !feof(input) && !ferror(input); first = false) {
        struct chunk chunk = {check_memory(malloc(CHUNK_SIZE)), 0};
        chunk.size = fread(chunk.text, 1, CHUNK_SIZE, input);
        if (first && !accept_text(name, chunk.text, &chunk.size)) {
            free(chunk.text);
            complete = false;
            break;
        }
        if (!finish_word(input, &chunk)) {
            complain(name, "left out a word of more than 16 MiB");
            complete = false;
        }
        census->bytes += chunk.size;
        check(chunk_queue_put(census->chunks, chunk, CREEL_FOREVER));
    }
    return close_input(input, name) && complete;
}

static void report(const struct census *census, size_t top, int64_t started)
{
    creel_snapshot *common;
    check(creel_counter_most_common(census->words, top, &common));
    const int64_t *counts = common->values;
    for (size_t i = 0; i < common->count; i++)
        printf("%" PRId64 "\t%s\n", counts[i], (const char *)common->keys[i].data);
    creel_snapshot_destroy(common);
    check_output();

    int64_t total;
    check(creel_counter_total(census->words, &total));
    const double seconds = (double)(creel_now() - started) / (double)CREEL_SECOND;
    fprintf(stderr, "%" PRId64 " words, %zu distinct, in %.3f s: %.1f MB/s\n", total,
            creel_counter_size(census->words), seconds, (double)census->bytes / 1e6 / seconds);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"threads", required_argument, NULL, 'n'},
                                            {"top", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    size_t threads = cpus > 0 ? (size_t)cpus : 1;
    size_t top = 20;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'n')
            threads = parse_number("--threads", optarg, 1, MAX_THREADS);
        else if (option == 't')
            top = parse_number("--top", optarg, 0, SIZE_MAX);
        else
            usage(option, help);
    }

    /* The bound holds the reader back, so memory does not grow with the files. */
    const int64_t started = creel_now();
    struct census census = {0};
    check(chunk_queue_create(&census.chunks, &(creel_queue_options){.capacity = 4 * threads}));
    check(creel_counter_create(&census.words));
    const struct threads workers = start_threads(threads, work, &census);

    bool complete = optind < argc || read_file(&census, "-");
    for (int i = optind; i < argc; i++)
        complete &= read_file(&census, argv[i]);
    check(chunk_queue_join(census.chunks, CREEL_FOREVER));
    report(&census, top, started);

    check(chunk_queue_close(census.chunks));
    join_threads(workers);
    chunk_queue_destroy(census.chunks);
    creel_counter_destroy(census.words);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
