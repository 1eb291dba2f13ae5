/* Counts words. A reader submits chunks of text to a group on a bounded pool, and they share a counter. */
#include "support.h"

#include <creel.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static const char help[] =
    "wordfreq [--threads N] [--top N] [FILE...]\n"
    "Prints the commonest words of the files, or of standard input, with their counts.\n"
    "A word is a run of letters and their marks, in lower case. Text is read as UTF-8\n"
    "in any locale, and bytes that are not UTF-8 count as letters.\n"
    "  --threads N  workers (default: one for each CPU)\n"
    "  --top N      words to print (default 20; 0 prints all)";

enum { CHUNK_SIZE = 64 * 1024, BATCH_SIZE = 256, UTF8_MAX = 4 };
enum { CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2, LAST_CODE_POINT = 0x10ffff };

struct census {
    creel_group *chunks;
    creel_counter *words;
    atomic_size_t words_left_out;
    uint64_t bytes; /* the reader's alone */
};

/* Whole words. */
struct chunk {
    struct census *census;
    const char *file;
    size_t size;
    char text[];
};

struct character {
    enum { SEPARATOR, LETTER, MARK, STRAY_BYTE } kind;
    size_t size;
    wchar_t code;
};

static bool is_ascii_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* Standard C has no class for marks. glibc adds one; elsewhere they are told by taking no width. */
static bool is_mark(wchar_t code)
{
    const wctype_t combining = wctype("combining");
    return combining ? iswctype((wint_t)code, combining) : wcwidth(code) == 0;
}

/* The first character of `text`, which is not empty. */
static struct character decode(const char *text, size_t size)
{
    if ((unsigned char)*text < 128)
        return (struct character){is_ascii_letter(*text) ? LETTER : SEPARATOR, 1, (wchar_t)*text};
    wchar_t code;
    const size_t used = mbrtowc(&code, text, size, &(mbstate_t){0});
    if (used < 2 || used > UTF8_MAX || code > LAST_CODE_POINT)
        return (struct character){STRAY_BYTE, 1, 0};
    return (struct character){iswalpha((wint_t)code) ? LETTER : is_mark(code) ? MARK : SEPARATOR, used, code};
}

/* Copies the word at `*text`, if one starts there, to `word` in lower case, and returns its size. Moves
 * `*text` past the separator that ends it. */
static size_t take_word(const char **text, const char *end, char *word)
{
    const char *next = *text;
    char *out = word;
    while (next < end) {
        if (is_ascii_letter(*next)) {
            *out++ = (char)(*next++ | ('a' - 'A'));
            continue;
        }
        if ((unsigned char)*next < 128) {
            next++;
            break;
        }
        const struct character character = decode(next, (size_t)(end - next));
        next += character.size;
        if (character.kind == SEPARATOR || (character.kind == MARK && out == word))
            break;
        if (character.kind == STRAY_BYTE) {
            *out++ = next[-1];
            continue;
        }
        /* Sigma is the one letter whose lower case depends on its place. */
        const bool is_final_sigma = character.code == CAPITAL_SIGMA && out > word &&
                                    (next == end || decode(next, (size_t)(end - next)).kind == SEPARATOR);
        out += wcrtomb(out, is_final_sigma ? FINAL_SIGMA : (wchar_t)towlower((wint_t)character.code),
                       &(mbstate_t){0});
    }
    *text = next;
    return (size_t)(out - word);
}

static creel_status count_words(void *result, void *ctx)
{
    (void)result;
    const struct chunk *chunk = ctx;
    struct census *census = chunk->census;
    /* A few letters take more bytes in lower case. */
    char *lowered = check_memory(malloc(2 * chunk->size + MB_LEN_MAX));
    char *word = lowered;
    creel_key batch[BATCH_SIZE];
    size_t count = 0;
    for (const char *text = chunk->text, *end = text + chunk->size; text < end;) {
        const size_t size = take_word(&text, end, word);
        if (size > CREEL_KEY_MAX) {
            complain(chunk->file, "left out a word of more than 16 MiB");
            census->words_left_out++;
        } else if (size > 0) {
            batch[count++] = creel_bytes(word, size);
            word += size;
        }
        if (count == BATCH_SIZE) {
            check(creel_counter_add_many(census->words, batch, count, NULL));
            count = 0;
            word = lowered;
        }
    }
    check(creel_counter_add_many(census->words, batch, count, NULL));
    free(lowered);
    return CREEL_OK;
}

static bool ends_with_separator(const struct chunk *chunk)
{
    for (size_t size = 1; size <= UTF8_MAX && size <= chunk->size; size++) {
        const struct character last = decode(chunk->text + chunk->size - size, size);
        if (last.kind != STRAY_BYTE)
            return last.kind == SEPARATOR && last.size == size;
    }
    return false;
}

/* Reads on to the end of the chunk's last word, so that no word or character is split. */
static struct chunk *finish_word(FILE *input, struct chunk *chunk)
{
    /* Lower case leaves at least a third of a word's bytes, so a word that reaches this is too long. */
    const size_t most = CHUNK_SIZE + 3 * ((size_t)CREEL_KEY_MAX + UTF8_MAX);
    size_t room = CHUNK_SIZE;
    for (int byte; !ends_with_separator(chunk) && (byte = getc(input)) != EOF;) {
        if (chunk->size == most) {
            /* From here on, keep only the last bytes. The letter stops them from joining earlier ones. */
            char *window = chunk->text + most - UTF8_MAX;
            memmove(window, window + 1, UTF8_MAX - 1);
            window[-1] = 'x';
            chunk->size--;
        } else if (chunk->size == room) {
            room += CHUNK_SIZE;
            chunk = check_memory(realloc(chunk, sizeof *chunk + room));
        }
        chunk->text[chunk->size++] = (char)byte;
    }
    return chunk;
}

/* Returns false, having said why, if any of the file went unread. */
static bool read_file(struct census *census, const char *name)
{
    FILE *input = open_input(name);
    if (!input)
        return false;

    bool complete = true;
    for (bool first = true; !feof(input) && !ferror(input); first = false) {
        struct chunk *chunk = check_memory(malloc(sizeof *chunk + CHUNK_SIZE));
        *chunk = (struct chunk){census, name, 0};
        chunk->size = fread(chunk->text, 1, CHUNK_SIZE, input);
        if (first && !accept_text(name, chunk->text, &chunk->size)) {
            free(chunk);
            complete = false;
            break;
        }
        chunk = finish_word(input, chunk);
        census->bytes += chunk->size;
        const creel_task task = {.run = count_words, .ctx = chunk, .drop = free};
        check(creel_group_submit(census->chunks, &task, NULL, CREEL_FOREVER));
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
    size_t threads = 0;
    size_t top = 20;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'n')
            threads = parse_number("--threads", optarg, 1, MAX_THREADS);
        else if (option == 't')
            top = parse_number("--top", optarg, 0, SIZE_MAX);
        else
            usage(option, help);
    }

    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        complain("C.UTF-8", "no such locale, so every byte outside ASCII counts as a letter");

    /* The bound holds the reader back, so memory does not grow with the files. */
    const int64_t started = creel_now();
    struct census census = {0};
    creel_pool *pool;
    creel_pool_stats stats;
    check(creel_pool_create(&pool, &(creel_pool_options){.threads = threads}));
    check(creel_pool_get_stats(pool, &stats));
    check(creel_pool_set_capacity(pool, 4 * stats.threads));
    check(creel_group_create(&census.chunks, pool));
    check(creel_counter_create(&census.words));

    bool complete = optind < argc || read_file(&census, "-");
    for (int i = optind; i < argc; i++)
        complete &= read_file(&census, argv[i]);
    check(creel_group_wait(census.chunks, CREEL_FOREVER));
    report(&census, top, started);

    creel_group_destroy(census.chunks);
    creel_pool_destroy(pool);
    creel_counter_destroy(census.words);
    return complete && census.words_left_out == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
