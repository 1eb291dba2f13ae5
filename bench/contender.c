#include "contender.h"

#include "config.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const struct contender *const lists[] = {
    creel_sequences, creel_keyed,
#ifdef HAVE_GLIB
    glib_sequences,
#endif
#ifdef HAVE_APR
    apr_sequences,
#endif
#ifdef HAVE_CXX17
    cxx_sequences,   cxx_keyed,
#endif
    plain_sequences, plain_keyed, bare_sequences,
};

const struct contender *contender_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct contender *contender = lists[i]; contender->name; contender++)
            if (index-- == 0)
                return contender;
    return NULL;
}

bool contender_matches(const struct contender *contender, const char *patterns)
{
    bool matches = false;
    while (patterns && *patterns && !matches) {
        size_t length = strcspn(patterns, ",");
        char *pattern = strndup(patterns, length);
        CHECK(pattern);
        matches = fnmatch(pattern, contender->name, 0) == 0;
        free(pattern);
        patterns += length + (patterns[length] == ',');
    }
    return matches;
}

void *contender_create(const struct contender *contender, size_t capacity)
{
    if (contender->sequence)
        return contender->sequence->create(capacity, contender->setting);
    return contender->keyed->create(contender->kind == CACHE ? capacity : 0, contender->setting);
}

void *contender_attach(const struct contender *contender, void *sequence, enum side side)
{
    return contender->sequence->attach ? contender->sequence->attach(sequence, side) : sequence;
}
