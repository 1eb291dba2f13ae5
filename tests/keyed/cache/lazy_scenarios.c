/* A lazy value's marks. Each load gives its mark as the value. */
#include "proof/explorer/fixtures.h"

enum { MARKS = 3 };

static struct {
    creel_lazy *lazy;
    unsigned loads[MARKS + 1];
    int64_t newest_seen;
    bool loading;
} world;

static creel_status load_mark(int64_t mark, void *value, void *ctx)
{
    (void)ctx;
    REQUIRE(!world.loading);
    REQUIRE_EQ(++world.loads[mark], 1);
    REQUIRE(mark > world.newest_seen);
    world.loading = true;
    dawdle();
    world.loading = false;
    *(item *)value = item_new(mark);
    return CREEL_OK;
}

static void get_marks(void *ctx)
{
    (void)ctx;
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        const int64_t mark = 1 + choose(MARKS);
        const int64_t seen_before = world.newest_seen;
        const bool waits = !one_in(3);
        item got;
        int64_t got_mark;
        const creel_status status = creel_lazy_get(world.lazy, mark, &got, &got_mark,
                                                   waits ? CREEL_FOREVER : creel_ms(100 * choose(2)));
        if (status == CREEL_TIMEOUT && !waits && seen_before == 0)
            continue;
        REQUIRE_OK(status);
        REQUIRE_EQ(item_release(got), got_mark);
        REQUIRE(got_mark >= seen_before && (!waits || got_mark >= mark));
        if (got_mark > world.newest_seen)
            world.newest_seen = got_mark;
    }
}

/* Each mark loads at most once, values never go back, and only an impatient caller gets an old one. */
SCENARIO(lazy_follows_marks)
{
    world = (__typeof__(world)){0};
    REQUIRE_OK(creel_lazy_create(&world.lazy, item_type(), load_mark, NULL));
    spawn(get_marks, NULL);
    spawn(get_marks, NULL);
    get_marks(NULL);
    join_all();
    creel_lazy_destroy(world.lazy);
}
