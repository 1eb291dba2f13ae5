#include "runner.h"

#include <fnmatch.h>
#include <math.h>

#define HEATS 3
/* A peer goes on from the heats if it reached this part of the best one's speed. */
#define QUALIFYING_SPEED 0.6
#define MOST_DISAGREEMENT 0.08
#define SMOKE_SIZE 1024

/* `patterns` are shell patterns, with commas between. */
static bool matches(const char *patterns, const char *name)
{
    while (patterns && *patterns) {
        char pattern[2 * NAME_SIZE];
        int length = (int)strcspn(patterns, ",");
        snprintf(pattern, sizeof pattern, "%.*s", length, patterns);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ',');
    }
    return false;
}

static bool is_wanted(const struct entrant *entrant, const struct settings *settings)
{
    char with_setting[2 * NAME_SIZE];
    snprintf(with_setting, sizeof with_setting, "%s/%s", entrant->offer->name, entrant->offer->setting);
    if (entrant->role == YARDSTICK)
        return !settings->only || matches(settings->only, "yardstick");
    return !settings->only || matches(settings->only, entrant->offer->name) ||
           matches(settings->only, with_setting);
}

static struct order order_for(const struct row *row, const struct settings *settings)
{
    struct order order = {.row = (size_t)(row - rows),
                          .threads = row->threads ? row->threads : settings->threads,
                          .size = settings->size && row->size ? settings->size : row->size,
                          .duration = settings->duration * (row->longer ? row->longer : 1),
                          .work_steps = work_steps_for(settings->work_ns ? settings->work_ns : row->work_ns),
                          .smoke = settings->smoke};
    if (settings->smoke)
        order.size = smaller(order.size, SMOKE_SIZE);
    if (row->workload->has_sides && (row->producers || order.threads > 1)) {
        order.producers = row->producers ? row->producers : order.threads / 2;
        order.consumers = row->consumers ? row->consumers : order.threads - order.threads / 2;
        order.threads = order.producers + order.consumers;
    }
    snprintf(order.words_path, sizeof order.words_path, "%s", settings->words_path);
    return order;
}

/* What is the same for the entrants that one call of enter_named adds. */
struct entry {
    struct result *result;
    const struct settings *settings;
    const struct order *order;
    enum variant variant;
};

static void enter(struct entry entry, const struct program *program, const struct offer *offer,
                  enum role role, const struct group *group)
{
    CHECK(entry.result->count < MAX_ENTRANTS);
    struct entrant *entrant = &entry.result->entrants[entry.result->count];
    *entrant = (struct entrant){program, offer, entry.variant, role, group, .order = *entry.order};
    if (!is_wanted(entrant, entry.settings))
        return;
    struct order *order = &entrant->order;
    order->offer = (size_t)(offer - program->roster.offers);
    if (entry.variant == TENFOLD)
        order->size *= 10;
    if (entry.variant == ONE_THREAD) {
        order->threads = 1;
        order->producers = order->consumers = 0;
    }
    entrant->process = process_start(program, order);
    entry.result->count++;
}

static void enter_named(struct entry entry, const struct program *program, const char *names, enum role role,
                        const struct group *group)
{
    const struct roster *roster = &program->roster;
    for (const struct offer *offer = roster->offers; offer < roster->offers + roster->count; offer++)
        if (offer->kind == entry.result->row->kind && matches(names, offer->name))
            enter(entry, program, offer, role, group);
}

static void enter_creel(struct entry entry, const struct program *program, enum role role)
{
    const char *subject = entry.result->row->subject;
    enter_named(entry, program, subject ? subject : "creel", role, NULL);
}

static void enter_group(struct entry entry, const struct group *group)
{
    for (size_t i = 0; i < program_count; i++)
        enter_named(entry, &programs[i], group->peers, PEER, group);
}

static void await_entrants(struct result *result, size_t first)
{
    for (size_t i = first; i < result->count; i++)
        if (!process_await_ready(&result->entrants[i].process))
            process_stop(&result->entrants[i].process);
}

/* One reading from each entrant. Returns the percentage of the machine's time that was stolen meanwhile. */
static double run_round(struct result *result, size_t round)
{
    struct ticks before = team_ticks();
    for (size_t turn = 0; turn < result->count; turn++) {
        size_t place = round % 2 ? result->count - 1 - turn : turn; /* so that a drift favours nobody */
        struct entrant *entrant = &result->entrants[place];
        if (entrant->process.id) {
            entrant->readings[round] = process_take_reading(&entrant->process);
            entrant->rounds = round + 1;
        }
    }
    struct ticks after = team_ticks();
    return 100 * (double)(after.stolen - before.stolen) / (double)larger(after.all - before.all, 1);
}

static struct summary summary_of(double *values, size_t count)
{
    double median = quantile(values, count, 0.5);
    double range = quantile(values, count, 0.75) - quantile(values, count, 0.25);
    return (struct summary){median, median != 0 ? 50 * range / fabs(median) : 0};
}

static struct summary summarize_field(const struct entrant *entrant, size_t offset)
{
    double values[MAX_ROUNDS];
    for (size_t i = 0; i < entrant->rounds; i++)
        memcpy(&values[i], (const char *)&entrant->readings[i] + offset, sizeof *values);
    return summary_of(values, entrant->rounds);
}

static double times_as_good(const struct result *result, double value, double other)
{
    return result->row->workload->lower_is_better ? other / value : value / other;
}

static void summarize(const struct result *result, struct entrant *entrant)
{
    entrant->value = summarize_field(entrant, offsetof(struct reading, value));
    entrant->aside = summarize_field(entrant, offsetof(struct reading, aside)).median;
    entrant->least_share = summarize_field(entrant, offsetof(struct reading, least_share)).median;
    entrant->most_share = summarize_field(entrant, offsetof(struct reading, most_share)).median;

    enum variant variant = entrant->role == SUBJECT && entrant->variant == TENFOLD ? USUAL : entrant->variant;
    for (const struct entrant *creel = result->entrants; creel < entrant; creel++) {
        if (creel->role != SUBJECT || creel->variant != variant || creel->rounds != entrant->rounds)
            continue;
        double ratios[MAX_ROUNDS];
        for (size_t i = 0; i < entrant->rounds; i++)
            ratios[i] = times_as_good(result, creel->readings[i].value, entrant->readings[i].value);
        entrant->ratio = summary_of(ratios, entrant->rounds);
    }
}

/* A disturbed round is thrown away whole, without a look at its readings. */
static void run_rounds(struct result *result, size_t rounds, int64_t wait)
{
    int64_t give_up = clock_now() + wait;
    result->stolen = 0;
    for (size_t round = 0; round < rounds; round++) {
        double stolen;
        do
            stolen = run_round(result, round);
        while (stolen >= TOO_MUCH_STOLEN && clock_now() < give_up);
        result->stolen += stolen / (double)rounds;
    }
    for (size_t i = 0; i < result->count; i++)
        if (result->entrants[i].process.id)
            summarize(result, &result->entrants[i]);
}

/* The best of those still taking turns that are in `group` and `variant`, and have `name` if that is given.
 */
static struct entrant *best_of(struct result *result, const struct group *group, enum variant variant,
                               const char *name)
{
    struct entrant *best = NULL;
    for (struct entrant *peer = result->entrants; peer < result->entrants + result->count; peer++)
        if (peer->process.id && peer->group == group && peer->variant == variant &&
            (!name || strcmp(peer->offer->name, name) == 0) &&
            (!best || times_as_good(result, peer->value.median, best->value.median) > 1))
            best = peer;
    return best;
}

/* Finds each peer's best setting, and stops the other settings and the peers that are far behind. The
 * readings that choose an entrant are not those that it is judged by, so a lucky one does not flatter it. */
static void run_heats(struct result *result, const struct settings *settings)
{
    run_rounds(result, settings->smoke ? 1 : HEATS, settings->wait);
    for (struct entrant *peer = result->entrants; peer < result->entrants + result->count; peer++) {
        if (!peer->group || !peer->process.id)
            continue;
        const struct entrant *best = best_of(result, peer->group, USUAL, NULL);
        peer->only_in_heats =
            peer != best_of(result, peer->group, USUAL, peer->offer->name) ||
            times_as_good(result, peer->value.median, best->value.median) < QUALIFYING_SPEED;
        if (peer->only_in_heats)
            process_stop(&peer->process);
    }
}

static void enter_variants(struct entry entry)
{
    const struct row *row = entry.result->row;
    if (row->size) {
        entry.variant = TENFOLD;
        enter_creel(entry, programs, SUBJECT);
        const struct entrant *best = best_of(entry.result, &row->groups[0], USUAL, NULL);
        if (best)
            enter(entry, best->program, best->offer, PEER, best->group);
    }
    if (row->one_thread.peers) {
        entry.variant = ONE_THREAD;
        enter_creel(entry, programs, SUBJECT);
        enter_group(entry, &row->one_thread);
    }
}

/* If the host changed the machine's speed between rounds, two medians may come from different speeds. */
static bool rates_agree_with_ratios(struct result *result)
{
    const struct entrant *creel = result->entrants;
    for (size_t i = 0; i < MAX_GROUPS && creel->role == SUBJECT; i++) {
        const struct entrant *best = best_of(result, &result->row->groups[i], USUAL, NULL);
        if (best && fabs(times_as_good(result, creel->value.median, best->value.median) / best->ratio.median -
                         1) > MOST_DISAGREEMENT)
            return false;
    }
    return true;
}

void run_row(const struct row *row, const struct settings *settings, struct result *result)
{
    result->row = row;
    result->count = 0;
    struct order order = order_for(row, settings);
    struct entry entry = {result, settings, &order, USUAL};
    enter_creel(entry, programs, SUBJECT);
    if (settings->yardstick)
        enter_creel(entry, settings->yardstick, YARDSTICK);
    size_t first_peer = result->count;
    for (size_t i = 0; i < MAX_GROUPS; i++)
        enter_group(entry, &row->groups[i]);
    await_entrants(result, 0);
    if (result->count - first_peer > 1)
        run_heats(result, settings);

    bool is_speed = row->workload->suite == SPEED;
    if (is_speed && !settings->quick && !settings->only) {
        size_t first = result->count;
        enter_variants(entry);
        await_entrants(result, first);
    }
    static const size_t rounds_of[SUITE_COUNT] = {[SPEED] = 15, [CROWD] = 5, [STALLS] = 1, [BYTES] = 1};
    size_t usual_rounds = settings->smoke ? 1 : rounds_of[row->workload->suite];
    int64_t give_up = clock_now() + settings->wait;
    do
        run_rounds(result, settings->rounds ? settings->rounds : usual_rounds, settings->wait);
    while (!rates_agree_with_ratios(result) && clock_now() < give_up);

    for (struct entrant *peer = result->entrants; peer < result->entrants + result->count; peer++)
        if (peer->group && peer == best_of(result, peer->group, peer->variant, NULL))
            peer->role = BEST_PEER;
    for (size_t i = 0; i < result->count; i++)
        process_stop(&result->entrants[i].process);
}
