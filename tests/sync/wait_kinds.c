#include "sync/wait_kinds.h"

static void put_item(struct scene *scene)
{
    queue_put_range(scene->queue, 7, 7);
}

static void take_item(struct scene *scene)
{
    queue_take(scene->queue);
}

static void start_task(struct scene *scene)
{
    put_item(scene);
    take_item(scene);
}

static void finish_task(struct scene *scene)
{
    REQUIRE_OK(creel_queue_task_done(scene->queue, 1));
}

static void close_queues(struct scene *scene)
{
    REQUIRE_OK(creel_queue_close(scene->queue));
    REQUIRE_OK(creel_queue_close(scene->other_queue));
}

static void hold_lock(struct scene *scene)
{
    REQUIRE_OK(creel_lock_acquire(scene->lock, CREEL_FOREVER));
}

static void release_lock(struct scene *scene)
{
    REQUIRE_OK(creel_lock_release(scene->lock));
}

static void notify_one(struct scene *scene)
{
    hold_lock(scene);
    scene->is_ready = true;
    REQUIRE_OK(creel_cond_notify(scene->cond, 1));
    release_lock(scene);
}

static void release_permit(struct scene *scene)
{
    REQUIRE_OK(creel_semaphore_release(scene->semaphore, 1));
}

static void close_semaphore(struct scene *scene)
{
    creel_semaphore_close(scene->semaphore);
}

static void set_event(struct scene *scene)
{
    creel_event_set(scene->event);
}

static void close_limiter(struct scene *scene)
{
    creel_limiter_close(scene->limiter);
}

static void set_watch(struct scene *scene)
{
    REQUIRE_OK(creel_watch_set(scene->watch, INT(2)));
}

static void close_watch(struct scene *scene)
{
    REQUIRE_OK(creel_watch_close(scene->watch));
}

static void set_future(struct scene *scene)
{
    REQUIRE_OK(creel_future_set(scene->future, INT(7)));
}

static const struct target item = {
    .wake = put_item, .close = close_queues, .timed_out = CREEL_EMPTY, .serves_one = true};
static const struct target room = {.prepare = put_item,
                                   .wake = take_item,
                                   .close = close_queues,
                                   .timed_out = CREEL_FULL,
                                   .serves_one = true};
static const struct target tasks = {.prepare = start_task, .wake = finish_task, .timed_out = CREEL_TIMEOUT};
static const struct target lock = {
    .prepare = hold_lock, .wake = release_lock, .timed_out = CREEL_TIMEOUT, .defers_cancellation = true};
static const struct target notice = {
    .wake = notify_one, .needs_a_waiter = true, .timed_out = CREEL_TIMEOUT, .serves_one = true};
static const struct target permit = {
    .wake = release_permit, .close = close_semaphore, .timed_out = CREEL_TIMEOUT, .serves_one = true};
static const struct target event = {.wake = set_event, .timed_out = CREEL_TIMEOUT};
static const struct target refill = {.close = close_limiter, .timed_out = CREEL_TIMEOUT};
static const struct target value = {.wake = set_watch, .close = close_watch, .timed_out = CREEL_TIMEOUT};
static const struct target result = {.wake = set_future, .timed_out = CREEL_TIMEOUT};
static const struct target change = {
    .wake = set_watch, .close = close_watch, .timed_out = CREEL_EMPTY, .serves_one = true};

static creel_status get(struct scene *scene, creel_timeout timeout)
{
    int taken = 0;
    const creel_status status = creel_queue_get(scene->queue, &taken, timeout);
    REQUIRE_EQ(taken, status == CREEL_OK ? 7 : 0);
    return status;
}

static creel_status get_many(struct scene *scene, creel_timeout timeout)
{
    return creel_queue_get_many(scene->queue, (int[2]){0}, 2, &(size_t){0}, timeout);
}

static creel_status get_any(struct scene *scene, creel_timeout timeout)
{
    return creel_queue_get_any((creel_queue *[]){scene->other_queue, scene->queue}, 2, INT(0), NULL, timeout);
}

static creel_status put(struct scene *scene, creel_timeout timeout)
{
    if (scene->kind->order == CREEL_PRIORITY)
        return creel_queue_put_priority(scene->queue, INT(7), 1, timeout);
    if (scene->kind->order == CREEL_DELAYED)
        return creel_queue_put_delayed(scene->queue, INT(7), CREEL_NOWAIT, timeout);
    return creel_queue_put(scene->queue, INT(7), timeout);
}

static creel_status put_tagged(struct scene *scene, creel_timeout timeout)
{
    return creel_queue_put_tagged(scene->queue, INT(7), 1, &(creel_tag){{0}}, timeout);
}

static creel_status put_many(struct scene *scene, creel_timeout timeout)
{
    return creel_queue_put_many(scene->queue, INT(7), 1, NULL, timeout);
}

static creel_status join(struct scene *scene, creel_timeout timeout)
{
    return creel_queue_join(scene->queue, timeout);
}

static creel_status acquire(struct scene *scene, creel_timeout timeout)
{
    const creel_status status = creel_lock_acquire(scene->lock, timeout);
    return status == CREEL_OK ? creel_lock_release(scene->lock) : status;
}

static creel_status acquire_all(struct scene *scene, creel_timeout timeout)
{
    creel_lock *const locks[] = {scene->other_lock, scene->lock};
    const creel_status status = creel_lock_acquire_all(locks, 2, timeout);
    return status == CREEL_OK ? creel_lock_release_all(locks, 2) : status;
}

static void release_lock_on_exit(void *scene)
{
    release_lock(scene);
}

static bool consume_readiness(void *ctx)
{
    struct scene *scene = ctx;
    const bool was_ready = scene->is_ready;
    scene->is_ready = false;
    return was_ready;
}

static creel_status wait_under_lock(struct scene *scene, bool (*ready)(void *ctx), creel_timeout timeout)
{
    volatile creel_status status;
    hold_lock(scene);
    pthread_cleanup_push(release_lock_on_exit, scene);
    status = ready ? creel_cond_wait_for(scene->cond, ready, scene, timeout)
                   : creel_cond_wait(scene->cond, timeout);
    pthread_cleanup_pop(1);
    return status;
}

static creel_status cond_wait(struct scene *scene, creel_timeout timeout)
{
    return wait_under_lock(scene, NULL, timeout);
}

static creel_status cond_wait_for(struct scene *scene, creel_timeout timeout)
{
    return wait_under_lock(scene, consume_readiness, timeout);
}

static creel_status semaphore_acquire(struct scene *scene, creel_timeout timeout)
{
    return creel_semaphore_acquire(scene->semaphore, 1, timeout);
}

static creel_status event_wait(struct scene *scene, creel_timeout timeout)
{
    return creel_event_wait(scene->event, timeout);
}

static creel_status limiter_acquire(struct scene *scene, creel_timeout timeout)
{
    return creel_limiter_acquire(scene->limiter, 1, timeout);
}

static creel_status watch_wait(struct scene *scene, creel_timeout timeout)
{
    return creel_watch_wait(scene->watch, test_is_even, NULL, INT(0), timeout);
}

static creel_status watch_wait_equal(struct scene *scene, creel_timeout timeout)
{
    return creel_watch_wait_equal(scene->watch, INT(2), timeout);
}

static creel_status subscription_next(struct scene *scene, creel_timeout timeout)
{
    return creel_subscription_next(scene->subscription, INT(0), INT(0), NULL, timeout);
}

static creel_status future_wait(struct scene *scene, creel_timeout timeout)
{
    return creel_future_wait(scene->future, timeout);
}

static creel_status future_get(struct scene *scene, creel_timeout timeout)
{
    return creel_future_get(scene->future, INT(0), timeout);
}

const struct kind wait_kinds[] = {
    {get, &item, CREEL_FIFO},
    {get, &item, CREEL_LIFO},
    {get, &item, CREEL_PRIORITY},
    {get, &item, CREEL_DELAYED},
    {get_many, &item, CREEL_FIFO},
    {get_any, &item, CREEL_FIFO},
    {get_any, &item, CREEL_DELAYED},
    {put, &room, CREEL_FIFO},
    {put, &room, CREEL_LIFO},
    {put, &room, CREEL_PRIORITY},
    {put, &room, CREEL_DELAYED},
    {put_tagged, &room, CREEL_DELAYED},
    {put_many, &room, CREEL_FIFO},
    {join, &tasks, CREEL_FIFO},
    {join, &tasks, CREEL_PRIORITY},
    {.wait = acquire, .target = &lock},
    {.wait = acquire_all, .target = &lock},
    {.wait = cond_wait, .target = &notice},
    {.wait = cond_wait_for, .target = &notice},
    {.wait = semaphore_acquire, .target = &permit},
    {.wait = event_wait, .target = &event},
    {.wait = limiter_acquire, .target = &refill},
    {.wait = watch_wait, .target = &value},
    {.wait = watch_wait_equal, .target = &value},
    {.wait = subscription_next, .target = &change},
    {.wait = future_wait, .target = &result},
    {.wait = future_get, .target = &result},
};

_Static_assert(COUNT_OF(wait_kinds) == WAIT_KINDS, "WAIT_KINDS counts the rows above");

static void open_scene(struct scene *scene, const struct kind *kind)
{
    *scene = (struct scene){.kind = kind,
                            .queue = queue_of_ints((int)kind->order, 1),
                            .other_queue = queue_of_ints(CREEL_LIFO, 1)};
    REQUIRE_OK(creel_lock_create(&scene->lock, CREEL_PLAIN));
    REQUIRE_OK(creel_lock_create(&scene->other_lock, CREEL_PLAIN));
    REQUIRE_OK(creel_cond_create(&scene->cond, scene->lock));
    REQUIRE_OK(creel_semaphore_create(&scene->semaphore, 0, 1));
    REQUIRE_OK(creel_event_create(&scene->event));
    REQUIRE_OK(creel_limiter_create(&scene->limiter, 1, creel_ns(TEST_HOUR), 1));
    REQUIRE_OK(limiter_acquire(scene, CREEL_NOWAIT));
    REQUIRE_OK(creel_watch_create(&scene->watch, &creel_type_int, INT(1)));
    REQUIRE_OK(creel_watch_subscribe(scene->watch, 0, NULL, &scene->subscription));
    REQUIRE_OK(creel_future_create(&scene->future, &creel_type_int));
    REQUIRE_OK(creel_event_create(&scene->stop));
    if (kind->target->prepare)
        kind->target->prepare(scene);
}

static void close_scene(const struct scene *scene)
{
    REQUIRE_EQ(queue_stats(scene->queue).waiting_getters + queue_stats(scene->queue).waiting_putters, 0);
    REQUIRE(!creel_lock_is_locked(scene->lock) && !creel_lock_is_locked(scene->other_lock));
    creel_queue_destroy(scene->queue);
    creel_queue_destroy(scene->other_queue);
    creel_cond_destroy(scene->cond);
    creel_lock_destroy(scene->lock);
    creel_lock_destroy(scene->other_lock);
    creel_semaphore_destroy(scene->semaphore);
    creel_event_destroy(scene->event);
    creel_limiter_destroy(scene->limiter);
    creel_subscription_destroy(scene->subscription);
    creel_watch_destroy(scene->watch);
    creel_future_release(scene->future);
    creel_event_destroy(scene->stop);
}

/* Ends a wait, and returns the status that the waiter should get. */
static creel_status rouse(struct scene *scene)
{
    const struct target *target = scene->kind->target;
    (target->wake ? target->wake : target->close)(scene);
    return target->wake ? CREEL_OK : CREEL_CLOSED;
}

creel_status wait_forever(void *ctx)
{
    struct scene *scene = ctx;
    return scene->kind->wait(scene, CREEL_FOREVER);
}

void require_one_wake_serves(struct scene *scene, test_call *waiter)
{
    const creel_status expected = rouse(scene);
    REQUIRE_STATUS(test_finish(waiter), expected);
    if (scene->kind->target->serves_one)
        REQUIRE_STATUS(scene->kind->wait(scene, CREEL_NOWAIT), scene->kind->target->timed_out);
}

void play(void (*scenario)(struct scene *scene), const struct kind *kind)
{
    struct scene scene;
    open_scene(&scene, kind);
    scenario(&scene);
    close_scene(&scene);
}
