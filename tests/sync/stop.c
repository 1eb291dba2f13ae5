/* The stop event, against every cancellation point of the library: those of wait_kinds.h, and then those that
 * wait for a load or a task. A mailbox's are in the tests of its contract, which run on both back ends. */
#include "support/keyed.h"
#include "sync/wait_kinds.h"

static creel_status wait_stoppably(void *ctx)
{
    struct scene *scene = ctx;
    REQUIRE(!creel_stop_on(scene->stop));
    return wait_forever(scene);
}

static void stop_one_of_two_waiters(struct scene *scene)
{
    test_call stopped, other;
    test_park(&stopped, wait_stoppably, scene);
    test_park(&other, wait_forever, scene);
    creel_event_set(scene->stop);
    creel_event_clear(scene->stop);
    REQUIRE_STATUS(test_finish(&stopped), CREEL_CANCELLED);
    require_one_wake_serves(scene, &other);
}

static void stop_before_the_wait(struct scene *scene)
{
    creel_event_set(scene->stop);
    creel_stop_on(scene->stop);
    REQUIRE(creel_stop_requested());
    REQUIRE_STATUS(wait_forever(scene), CREEL_CANCELLED);
    REQUIRE_STATUS(scene->kind->wait(scene, CREEL_NOWAIT), scene->kind->target->timed_out);
    if (scene->kind->target->wake && !scene->kind->target->needs_a_waiter) {
        scene->kind->target->wake(scene);
        REQUIRE_OK(wait_forever(scene));
    }
    REQUIRE(creel_stop_on(NULL) == scene->stop);
    REQUIRE(!creel_stop_requested());
}

static void cancel_a_stoppable_waiter(struct scene *scene)
{
    test_call cancelled, other;
    test_park(&cancelled, wait_stoppably, scene);
    test_park(&other, wait_stoppably, scene);
    test_cancel(&cancelled);
    require_one_wake_serves(scene, &other);
    creel_event_set(scene->stop);
}

static void stop_a_lock_waiter_in_vain(struct scene *scene)
{
    test_call waiter;
    creel_event_set(scene->stop);
    test_park(&waiter, wait_stoppably, scene);
    require_one_wake_serves(scene, &waiter);
}

TEST_EACH(stop_event_ends_a_wait_and_takes_nothing_from_another, WAIT_KINDS)
{
    if (wait_kinds[_i].target->defers_cancellation) {
        play(stop_a_lock_waiter_in_vain, &wait_kinds[_i]);
        return;
    }
    play(stop_one_of_two_waiters, &wait_kinds[_i]);
    play(stop_before_the_wait, &wait_kinds[_i]);
    play(cancel_a_stoppable_waiter, &wait_kinds[_i]);
}

/* What the other cancellation points wait for: a load or a task that is held up by `gate`. */
static struct {
    creel_event *stop, *gate;
    test_tally at_gate;
    creel_cache *cache;
    creel_lazy *lazy;
    creel_pool *pool;
    creel_future *future;
    test_call loader;
} held;

static creel_status pass_gate(void *value, void *ctx)
{
    (void)ctx;
    test_tally_add(&held.at_gate, 1);
    *(int *)value = 7;
    return creel_event_wait(held.gate, CREEL_FOREVER);
}

static creel_status load_key(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key;
    (void)load;
    return pass_gate(value, ctx);
}

static creel_status load_mark(int64_t mark, void *value, void *ctx)
{
    (void)mark;
    return pass_gate(value, ctx);
}

static creel_status get_or_load(void *ctx)
{
    return creel_cache_get_or_load(held.cache, creel_str("key"), INT(0), load_key, ctx, CREEL_FOREVER);
}

static creel_status lazy_get(void *ctx)
{
    (void)ctx;
    return creel_lazy_get(held.lazy, 1, INT(0), NULL, CREEL_FOREVER);
}

static creel_status pool_submit(void *future)
{
    return creel_pool_submit(held.pool, &(creel_task){.run = pass_gate, .result = &creel_type_int}, future,
                             CREEL_FOREVER);
}

static creel_status pool_join(void *ctx)
{
    (void)ctx;
    return creel_pool_join(held.pool, CREEL_FOREVER);
}

static creel_status future_take(void *ctx)
{
    (void)ctx;
    return creel_future_take(held.future, INT(0), CREEL_FOREVER);
}

static const test_call_fn waits_for_a_thread[] = {get_or_load, lazy_get, pool_submit, pool_join, future_take};

static creel_status call_stoppably(void *call)
{
    creel_stop_on(held.stop);
    return (*(const test_call_fn *)call)(NULL);
}

TEST_EACH(stop_event_ends_a_wait_for_a_load_or_a_task, COUNT_OF(waits_for_a_thread))
{
    test_call_fn call = waits_for_a_thread[_i];
    const bool is_load = call == get_or_load || call == lazy_get;
    REQUIRE_OK(creel_event_create(&held.stop));
    REQUIRE_OK(creel_event_create(&held.gate));
    REQUIRE_OK(creel_cache_create(&held.cache, &creel_type_int, &(creel_cache_options){.capacity = 1}));
    REQUIRE_OK(creel_lazy_create(&held.lazy, &creel_type_int, load_mark, NULL));
    REQUIRE_OK(creel_pool_create(&held.pool, &(creel_pool_options){.threads = 1, .capacity = 1}));
    REQUIRE_OK(pool_submit(&held.future));
    if (is_load)
        test_start(&held.loader, call, NULL);
    test_tally_await(&held.at_gate, 1 + is_load);
    test_await_parked(1U + is_load);

    test_call stopped, other;
    test_park(&stopped, call_stoppably, &call);
    test_park(&other, call, NULL);
    creel_event_set(held.stop);
    creel_event_clear(held.stop);
    REQUIRE_STATUS(test_finish(&stopped), CREEL_CANCELLED);
    creel_event_set(held.gate);
    REQUIRE_OK(test_finish(&other));
    if (is_load)
        REQUIRE_OK(test_finish(&held.loader));

    creel_pool_destroy(held.pool);
    REQUIRE_EQ(test_tally_read(&held.at_gate), 1 + is_load + (call == pool_submit));
    creel_future_release(held.future);
    creel_lazy_destroy(held.lazy);
    creel_cache_destroy(held.cache);
    creel_event_destroy(held.gate);
    creel_event_destroy(held.stop);
}

static creel_status wait_for_own_stop_event(void *event)
{
    creel_stop_on(event);
    return creel_event_wait(event, CREEL_FOREVER);
}

TEST(waiting_for_the_stop_event_itself_succeeds)
{
    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    test_call waiters[3];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        test_park(&waiters[i], wait_for_own_stop_event, stop);
    creel_event_set(stop);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        REQUIRE_OK(test_finish(&waiters[i]));
    REQUIRE_OK(test_elsewhere(wait_for_own_stop_event, stop));
    creel_event_destroy(stop);
}

TEST(stopped_batch_reports_what_went_in_whatever_the_cancel_state)
{
    creel_queue *queue = queue_of_ints(CREEL_FIFO, 2);
    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    creel_event_set(stop);
    creel_stop_on(stop);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, INT(0));
    size_t done;
    REQUIRE_STATUS(creel_queue_put_many(queue, (int[]){1, 2, 3}, 3, &done, CREEL_FOREVER), CREEL_CANCELLED);
    REQUIRE_EQ(done, 2);
    REQUIRE_YIELDS(queue, 1, 2);
    creel_stop_on(NULL);
    creel_event_destroy(stop);
    creel_queue_destroy(queue);
}

static void wait_in_drop(void *item, void *unset)
{
    (void)item;
    REQUIRE(!creel_stop_requested());
    REQUIRE_STATUS(creel_event_wait(unset, creel_ms(1)), CREEL_TIMEOUT);
}

TEST(stop_event_is_put_off_in_drop)
{
    creel_event *stop, *unset;
    REQUIRE_OK(creel_event_create(&stop));
    REQUIRE_OK(creel_event_create(&unset));
    creel_queue *queue = queue_with(&(creel_type){.size = sizeof(int), .drop = wait_in_drop, .ctx = unset},
                                    (creel_queue_options){0});
    queue_put_range(queue, 1, 1);
    creel_event_set(stop);
    creel_stop_on(stop);
    creel_queue_destroy(queue);
    REQUIRE(creel_stop_requested());
    creel_stop_on(NULL);
    creel_event_destroy(stop);
    creel_event_destroy(unset);
}
