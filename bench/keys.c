#include "keys.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define ZIPF_EXPONENT 0.99

/* A text key is some of a common prefix, or for a tree all of it, and then its id in letters. */
static struct key text_key_for(enum kind kind, uint64_t id, char *text)
{
    enum { LETTERS = 5 };
    static const char prefix[] = "/accounts/europe/customers/by-reference/";
    static_assert(sizeof prefix - 1 == MAX_TEXT_KEY - LETTERS + 1, "every length has a prefix");
    size_t size = (fixed_key_for(id).scrambled >> 40) % (MAX_TEXT_KEY - LETTERS + 1);
    if (kind == TEXT_TREE)
        size = MAX_TEXT_KEY - LETTERS;
    memcpy(text, prefix, size);
    for (int i = 0; i < LETTERS; i++, id /= 58)
        text[size++] = (char)('A' + id % 58);
    return (struct key){text, size};
}

struct key key_for(enum kind kind, uint64_t id, union key_space *space)
{
    if (kind == TEXT_DICT || kind == TEXT_TREE)
        return text_key_for(kind, id, space->text);
    space->fixed = fixed_key_for(id);
    return (struct key){&space->fixed, fixed_key_size(kind)};
}

static struct key *spell_out(enum kind kind, const uint32_t *ids, size_t count)
{
    struct key *texts = allocate(count * (sizeof *texts + MAX_TEXT_KEY));
    char *next = (char *)(texts + count);
    for (size_t i = 0; i < count; i++) {
        texts[i] = text_key_for(kind, ids[i], next);
        next += texts[i].size;
    }
    return texts;
}

struct keys keys_draw(enum kind kind, enum distribution distribution, size_t distinct, size_t count)
{
    struct keys keys = {.count = count, .ids = allocate(count * sizeof *keys.ids)};
    double zipf_area = pow((double)distinct + 1, 1 - ZIPF_EXPONENT) - 1;
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = next_random(state);
        double fraction = (double)(state >> 11) * 0x1p-53;
        /* Zipf is drawn by inverting the integral of the continuous power law. */
        double id = distribution == ZIPF ? pow(1 + fraction * zipf_area, 1 / (1 - ZIPF_EXPONENT))
                                         : 1 + fraction * (double)distinct;
        keys.ids[i] = (uint32_t)smaller((size_t)id, distinct);
    }
    if (kind == TEXT_DICT || kind == TEXT_TREE)
        keys.texts = spell_out(kind, keys.ids, count);
    return keys;
}

/* With -f, gzip passes on unchanged what is not compressed. */
static pid_t start_gzip(const char *path, int output)
{
    char *arguments[] = {"gzip", "-dcf", NULL};
    posix_spawn_file_actions_t actions;
    pid_t gzip;
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, path, O_RDONLY, 0) == 0);
    CHECK(posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0);
    int error = posix_spawnp(&gzip, arguments[0], &actions, NULL, arguments, environ);
    if (error)
        fail("cannot read the file of words through gzip: %s", strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    return gzip;
}

static size_t read_text(const char *path, char *text, size_t max_size)
{
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t gzip = start_gzip(path, ends[1]);
    close(ends[1]);
    FILE *input = fdopen(ends[0], "r");
    CHECK(input);
    size_t size = fread(text, 1, max_size, input);
    CHECK(fclose(input) == 0);
    int status;
    CHECK(waitpid(gzip, &status, 0) == gzip);
    if (size < max_size && status != 0)
        fail("gzip could not read the file of words");
    return size;
}

struct keys keys_read_words(const char *path, size_t max_size)
{
    size_t max_words = max_size / 2 + 1;
    struct keys keys = {.texts = allocate(max_words * sizeof *keys.texts + max_size)};
    char *text = (char *)(keys.texts + max_words);
    size_t size = read_text(path, text, max_size);
    bool in_word = false;
    for (char *next = text; next < text + size; next++) {
        unsigned char byte = (unsigned char)*next;
        bool is_letter = isalpha(byte) || byte >= 128;
        if (is_letter && !in_word)
            keys.texts[keys.count++] = (struct key){next, 0};
        if (is_letter)
            keys.texts[keys.count - 1].size++;
        *next = (char)tolower(byte);
        in_word = is_letter;
    }
    return keys;
}
