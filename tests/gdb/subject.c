/* Puts one object of each kind in a known state, parks threads on them, and calls `ready` for gdb to stop at.
 * checks.py knows each thread by the function that it runs. */
#include <creel.h>
#include <creel/typed.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)
#define KEY(text) ((creel_key){(text), sizeof(text) - 1})

struct point {
    int x, y;
};
CREEL_DEFINE_QUEUE(point_queue, struct point);
CREEL_DEFINE_DICT(point_dict, struct point);
CREEL_DEFINE_FUTURE(point_future, struct point);
CREEL_DEFINE_GROUP(point_group, point_future);
struct segment {
    struct point from, to;
};
CREEL_DEFINE_TREE(segment_tree, struct segment);

creel_queue *fifo, *lifo, *ranked, *delayed, *idle, *full, *huge;
creel_list *list;
creel_deque *deque;
creel_dict *dict, *big_dict, *busy_dict;
creel_tree *tree, *sorted_set;
segment_tree *segments;
creel_counter *counter;
creel_cache *cache, *big_cache;
creel_lazy *lazy;
creel_lock *lock, *cond_lock, *orphan;
creel_cond *cond;
creel_event *event, *never;
creel_semaphore *semaphore;
creel_limiter *limiter;
creel_watch *watch;
creel_subscription *subscription;
creel_future *promised, *kept, *failed, *running;
creel_pool *pool;
creel_group *group;
point_group *spent;
creel_snapshot *snapshot;
creel_mailbox *mailbox, *empty_mailbox;
point_queue *points;
point_dict *places;
volatile int rounds;
char tickets[5]; /* their addresses tell the waiting tasks apart */

static void must(creel_status status, const char *call)
{
    if (status != CREEL_OK) {
        fprintf(stderr, "%s gave status %d\n", call, (int)status);
        exit(1);
    }
}

static size_t weigh(const void *item, void *ctx)
{
    (void)ctx;
    return (size_t) * (const int *)item;
}

static creel_status first_task(void *result, void *ctx)
{
    (void)result;
    creel_event_set(ctx);
    return creel_event_wait(never, CREEL_FOREVER);
}

static creel_status load_lazy(int64_t mark, void *value, void *ctx)
{
    (void)mark;
    return first_task(value, ctx);
}

static creel_status load_key(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key;
    (void)load;
    return first_task(value, ctx);
}

static creel_action never_update(const void *current, void *next, void *ctx)
{
    (void)current;
    MUST(first_task(next, ctx));
    return CREEL_KEEP;
}

static void make_queues(void)
{
    const creel_type *ints = &creel_type_int;
    MUST(creel_queue_create(&fifo, ints, &(creel_queue_options){.capacity = 4}));
    for (int i = 0, item; i < 103; i++) {
        MUST(creel_queue_put(fifo, &i, CREEL_FOREVER));
        if (i >= 3)
            MUST(creel_queue_get(fifo, &item, CREEL_FOREVER));
    }
    MUST(creel_queue_task_done(fifo, 99));
    creel_queue_close(fifo);

    MUST(creel_queue_create(&lifo, ints, &(creel_queue_options){.order = CREEL_LIFO, .weigh = weigh}));
    MUST(creel_queue_put_many(lifo, (int[]){1, 2, 3}, 3, NULL, CREEL_FOREVER));
    MUST(creel_queue_create(&ranked, ints,
                            &(creel_queue_options){.order = CREEL_PRIORITY, .compare = ints->compare}));
    for (int i = 0; i < 30; i++)
        MUST(creel_queue_put_priority(ranked, &(int){i * 7 % 30}, i * 7 % 30 / 10, CREEL_FOREVER));
    MUST(creel_queue_create(&delayed, ints, &(creel_queue_options){.order = CREEL_DELAYED}));
    creel_tag tag;
    for (int i = 1; i <= 2; i++) {
        MUST(creel_queue_put_tagged(delayed, &i, INT64_MAX, &tag, CREEL_FOREVER));
        MUST(creel_queue_put_delayed(delayed, &(int){i + 2}, CREEL_FOREVER, CREEL_FOREVER));
    }
    MUST(creel_queue_move(delayed, tag, INT64_MAX));
    MUST(creel_queue_create(&idle, ints, NULL));
    MUST(creel_queue_create(&full, &(creel_type){.size = 3}, &(creel_queue_options){.capacity = 1}));
    MUST(creel_queue_put(full, "\1\2\377", CREEL_FOREVER));
    MUST(creel_queue_create(&huge, ints, NULL));
    for (int i = 0; i < 1000000; i++)
        MUST(creel_queue_put(huge, &i, CREEL_FOREVER));
    MUST(point_queue_create(&points, NULL));
    MUST(point_queue_put(points, (struct point){1, 2}, CREEL_FOREVER));

    MUST(creel_list_create(&list, &creel_type_string));
    MUST(creel_list_append(list, &(const char *){"a\"\n\033[0m\377"}));
    MUST(creel_list_append(list, &(const char *){NULL}));
    MUST(creel_deque_create(&deque, &creel_type_double, 5));
    MUST(creel_deque_push_back(deque, &(double){1.5}));
    MUST(creel_deque_push_front(deque, &(double){-2}));
}

static void make_trees(void)
{
    const creel_tree_options by_bytes = {.order = CREEL_BY_BYTES}, by_number = {.order = CREEL_BY_INT64};
    MUST(creel_tree_create(&tree, &creel_type_int, &by_number));
    for (int i = 1999; i >= 0; i--)
        MUST(creel_tree_set(tree, creel_bytes(&(int64_t){i - 1000}, sizeof(int64_t)), &i));
    MUST(creel_tree_create(&sorted_set, &(creel_type){0}, &by_bytes));
    MUST(creel_tree_add(sorted_set, KEY("too long for a slot"), NULL));
    MUST(creel_tree_add(sorted_set, KEY("in a slot\n"), NULL));
    MUST(segment_tree_create(&segments, &by_number));
    MUST(segment_tree_set(segments, KEY("\0\0\0\0\0\0\0\0tie"), (struct segment){{1, 2}, {3, 4}}));
}

static void make_keyed(void)
{
    make_trees();
    MUST(creel_dict_create(&dict, &creel_type_int));
    for (int size = 0; size <= 20; size++)
        MUST(creel_dict_set(dict, (creel_key){"abcdefghijklmnopqrst", (size_t)size}, &size));
    MUST(point_dict_create(&places));
    MUST(point_dict_set(places, KEY("a\0b"), (struct point){3, 4}));

    MUST(creel_cache_create(&cache, &creel_type_int, &(creel_cache_options){.capacity = 3}));
    MUST(creel_cache_put(cache, KEY("old"), &(int){1}));
    MUST(creel_cache_put_ttl(cache, KEY("brief"), &(int){2}, creel_ms(10000000)));
    MUST(creel_cache_get(cache, KEY("old"), &(int){0}));

    MUST(creel_dict_create(&big_dict, &creel_type_int));
    MUST(creel_cache_create(&big_cache, &creel_type_int,
                            &(creel_cache_options){.capacity = 5000, .policy = CREEL_ADAPTIVE}));
    MUST(creel_counter_create(&counter));
    for (int i = 0; i < 2000; i++) {
        char text[16];
        const creel_key key = {text, (size_t)sprintf(text, "%d", i)};
        MUST(creel_dict_set(big_dict, key, &i));
        MUST(creel_cache_put(big_cache, key, &i));
        MUST(creel_counter_add(counter, key, i));
    }
    MUST(creel_cache_snapshot(cache, &snapshot));
}

static void make_coordination(creel_event *started)
{
    MUST(creel_lock_create(&lock, CREEL_RECURSIVE));
    MUST(creel_lock_create(&cond_lock, CREEL_PLAIN));
    MUST(creel_lock_create(&orphan, CREEL_PLAIN));
    MUST(creel_cond_create(&cond, cond_lock));
    MUST(creel_event_create(&event));
    MUST(creel_event_create(&never));
    MUST(creel_semaphore_create(&semaphore, 1, 5));
    MUST(creel_limiter_create(&limiter, 1, creel_ms(10000000), 2));
    MUST(creel_limiter_acquire(limiter, 2, CREEL_FOREVER));
    MUST(creel_lazy_create(&lazy, &creel_type_int, load_lazy, started));

    MUST(creel_watch_create(&watch, &creel_type_int, &(int){0}));
    MUST(creel_watch_subscribe(watch, 2, NULL, &subscription));
    for (int i = 1; i <= 3; i++)
        MUST(creel_watch_set(watch, &i));

    MUST(creel_future_create(&promised, &creel_type_int));
    MUST(creel_future_create(&kept, &creel_type_string));
    MUST(creel_future_set(kept, &(const char *){"yes"}));
    MUST(creel_future_create(&failed, NULL));
    MUST(creel_future_fail(failed, CREEL_FAILED));

    MUST(creel_pool_create(&pool, &(creel_pool_options){.threads = 1, .name = "crew"}));
    MUST(creel_group_create(&group, pool));
    MUST(point_group_create(&spent, pool));
    point_group_cancel(spent);
    MUST(
        creel_group_submit(group, &(creel_task){.run = first_task, .ctx = started}, &running, CREEL_FOREVER));
    MUST(creel_event_wait(started, CREEL_FOREVER));
    for (size_t i = 1; i <= 4; i++) {
        creel_future *future;
        const creel_task task = {.run = first_task, .ctx = &tickets[i]};
        MUST(i == 4 ? creel_group_submit(group, &task, NULL, CREEL_FOREVER)
                    : creel_pool_submit(pool, &task, i % 2 ? NULL : &future, CREEL_FOREVER));
    }

    MUST(creel_mailbox_open(&mailbox, "mailbox", &(creel_mailbox_options){.capacity = 65536}));
    MUST(creel_mailbox_open(&empty_mailbox, "empty", &(creel_mailbox_options){.capacity = 65536}));
    for (int i = 0; i < 3; i++)
        MUST(creel_mailbox_put(mailbox, "x", 1, CREEL_FOREVER));
    MUST(creel_mailbox_get(mailbox, &(char){0}, 1, &(creel_receipt){0}, CREEL_FOREVER));
}

#define THREAD(name, calls)                                                                                  \
    static void *name(void *started)                                                                         \
    {                                                                                                        \
        calls;                                                                                               \
        return started;                                                                                      \
    }

THREAD(holder, MUST(creel_lock_acquire(lock, CREEL_FOREVER)); MUST(creel_lock_acquire(lock, CREEL_FOREVER));
       MUST(first_task(NULL, started)))
THREAD(lazy_loader, MUST(creel_lazy_get(lazy, 0, &(int){0}, NULL, CREEL_FOREVER)))
THREAD(key_loader,
       MUST(creel_cache_get_or_load(cache, KEY("slow"), &(int){0}, load_key, started, CREEL_FOREVER)))
THREAD(updater, MUST(creel_dict_update(busy_dict, KEY("key"), never_update, started)))
THREAD(dict_setter, MUST(creel_dict_set(busy_dict, KEY("key"), &(int){0})))
THREAD(quitter, MUST(creel_lock_acquire(orphan, CREEL_FOREVER)))
THREAD(getter, MUST(creel_queue_get(idle, &(int){0}, CREEL_FOREVER)))
THREAD(putter, MUST(creel_queue_put(full, "abc", CREEL_FOREVER)))
THREAD(joiner, MUST(creel_queue_join(full, CREEL_FOREVER)))
THREAD(locker, MUST(creel_lock_acquire(lock, CREEL_FOREVER)))
THREAD(appender, MUST(creel_list_append(list, &(const char *){"late"})))
THREAD(cond_waiter, MUST(creel_lock_acquire(cond_lock, CREEL_FOREVER));
       MUST(creel_cond_wait(cond, CREEL_FOREVER)))
THREAD(event_waiter, MUST(creel_event_wait(event, CREEL_FOREVER)))
THREAD(permit_waiter, MUST(creel_semaphore_acquire(semaphore, 3, CREEL_FOREVER)))
THREAD(rate_waiter, MUST(creel_limiter_acquire(limiter, 1, CREEL_FOREVER)))
THREAD(watcher, MUST(creel_watch_wait_equal(watch, &(int){9}, CREEL_FOREVER)))
THREAD(future_waiter, MUST(creel_future_wait(promised, CREEL_FOREVER)))
THREAD(group_waiter, MUST(creel_group_wait(group, CREEL_FOREVER)))
THREAD(lazy_waiter, MUST(creel_lazy_get(lazy, 0, &(int){0}, NULL, CREEL_FOREVER)))
THREAD(key_waiter,
       MUST(creel_cache_get_or_load(cache, KEY("slow"), &(int){0}, load_key, NULL, CREEL_FOREVER)))
THREAD(receiver, MUST(creel_mailbox_get(empty_mailbox, &(char){0}, 1, &(creel_receipt){0}, CREEL_FOREVER)))

/* A counter holds adds back only once two threads have met in it. */
static void *add_hot_keys(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        MUST(creel_counter_add(counter, KEY("hot"), 1));
        MUST(creel_counter_add(counter, KEY("hot, and too long to be flat"), 2));
    }
    return unused;
}

static pthread_t start(void *(*run)(void *), creel_event *started)
{
    pthread_t thread;
    pthread_attr_t attributes;
    /* Small stacks keep the core file small. */
    if (pthread_attr_init(&attributes) != 0 || pthread_attr_setstacksize(&attributes, 256 * 1024) != 0 ||
        pthread_create(&thread, &attributes, run, started) != 0)
        abort();
    pthread_attr_destroy(&attributes);
    return thread;
}

__attribute__((noinline)) static void ready(void)
{
    __asm__ volatile("" ::: "memory");
}

int main(void)
{
    creel_event *started;
    MUST(creel_event_create(&started));
    make_queues();
    make_keyed();
    MUST(creel_dict_create(&busy_dict, &creel_type_int));
    make_coordination(started);
    MUST(creel_lock_acquire(creel_list_get_lock(list), CREEL_FOREVER));
    pthread_join(start(quitter, NULL), NULL);

    void *(*const holders[])(void *) = {holder, lazy_loader, key_loader, updater};
    for (size_t i = 0; i < sizeof holders / sizeof *holders; i++) {
        creel_event_clear(started);
        start(holders[i], started);
        MUST(creel_event_wait(started, CREEL_FOREVER));
    }
    void *(*const waiters[])(void *) = {getter,      putter,      joiner,        locker,
                                        appender,    cond_waiter, event_waiter,  permit_waiter,
                                        rate_waiter, watcher,     future_waiter, group_waiter,
                                        lazy_waiter, key_waiter,  receiver,      dict_setter};
    for (size_t i = 0; i < sizeof waiters / sizeof *waiters; i++)
        start(waiters[i], NULL);

    /* gdb lets this go round until it sees that the counter has stripes, and every other thread has parked.
     */
    for (;;) {
        const pthread_t rival = start(add_hot_keys, NULL);
        add_hot_keys(NULL);
        pthread_join(rival, NULL);
        rounds++;
        creel_future *pause;
        MUST(creel_future_create(&pause, NULL));
        (void)creel_future_wait(pause, creel_ms(50));
        creel_future_release(pause);
        ready();
    }
}
