/* A user's program. Only the library orders its threads' reads and writes of heap memory, so a race detector
 * stays quiet only if it sees each hand-over. With an argument it makes that mistake, which must
 * be reported. */
#include <creel.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 200, BATCH = 8, WORKERS = 3 };

#define REQUIRE(condition) require(condition, #condition)
#define REQUIRE_OK(call) require((call) == CREEL_OK, #call)

static void require(bool holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", text);
        abort();
    }
}

static int *new_number(int value)
{
    int *number = malloc(sizeof *number);
    REQUIRE(number);
    *number = value;
    return number;
}

static int take_number(int *number)
{
    const int value = *number;
    free(number);
    return value;
}

static pthread_t spawn(void *(*run)(void *ctx), void *ctx)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run, ctx) == 0);
    return thread;
}

static void run_workers(void *(*run)(void *ctx), void *ctx)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = spawn(run, ctx);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static creel_queue *new_queue(creel_order order, size_t capacity)
{
    const creel_queue_options options = {.order = order, .capacity = capacity};
    creel_queue *queue;
    REQUIRE_OK(creel_queue_create(&queue, &creel_type_pointer, &options));
    return queue;
}

/* Queues: a job goes out by put and get, and its result comes back by task_done and join. */

static void *double_numbers(void *queue)
{
    int *number;
    while (creel_queue_get(queue, &number, CREEL_FOREVER) == CREEL_OK) {
        *number *= 2;
        REQUIRE_OK(creel_queue_task_done(queue, 1));
    }
    return NULL;
}

static void *run_doublers(void *queue)
{
    run_workers(double_numbers, queue);
    return NULL;
}

static void pass_jobs(creel_order order, size_t capacity)
{
    creel_queue *queue = new_queue(order, capacity);
    const pthread_t doublers = spawn(run_doublers, queue);
    int *numbers[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        numbers[i] = new_number(i);
        REQUIRE_OK(creel_queue_put(queue, &numbers[i], CREEL_FOREVER));
    }
    REQUIRE_OK(creel_queue_join(queue, CREEL_FOREVER));
    for (int i = 0; i < ROUNDS; i++)
        REQUIRE(take_number(numbers[i]) == 2 * i);
    REQUIRE_OK(creel_queue_close(queue));
    pthread_join(doublers, NULL);
    creel_queue_destroy(queue);
}

static void *put_batches(void *queue)
{
    for (int round = 0; round < ROUNDS; round++) {
        int *batch[BATCH];
        for (int i = 0; i < BATCH; i++)
            batch[i] = new_number(1);
        REQUIRE_OK(creel_queue_put_many(queue, batch, BATCH, NULL, CREEL_FOREVER));
    }
    REQUIRE_OK(creel_queue_close(queue));
    return NULL;
}

static void pass_batches(creel_order order)
{
    creel_queue *queue = new_queue(order, BATCH + 3);
    const pthread_t producer = spawn(put_batches, queue);
    int *batch[BATCH];
    size_t count;
    int sum = 0;
    while (creel_queue_get_many(queue, batch, BATCH, &count, CREEL_FOREVER) == CREEL_OK)
        for (size_t i = 0; i < count; i++)
            sum += take_number(batch[i]);
    REQUIRE(sum == ROUNDS * BATCH);
    pthread_join(producer, NULL);
    creel_queue_destroy(queue);
}

/* Boxes: one thread fills a box, others read it from a cache, and whichever lets go last finalizes it. */

static void scrub(void *box)
{
    *(int *)box = -1;
}

static creel_status load_box(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)load;
    (void)ctx;
    int *box = creel_box_new(sizeof *box, scrub);
    REQUIRE(box);
    memcpy(box, key.data, sizeof *box);
    *(int **)value = box;
    return CREEL_OK;
}

static void *read_boxes(void *cache)
{
    for (int round = 0; round < ROUNDS; round++) {
        const int number = round % 2 ? 0 : round % 7;
        const creel_key key = creel_bytes(&number, sizeof number);
        int *box;
        REQUIRE_OK(creel_cache_get_or_load(cache, key, &box, load_box, NULL, CREEL_FOREVER));
        sched_yield(); /* lets another thread evict it */
        REQUIRE(*box == number);
        creel_box_release(box);
    }
    return NULL;
}

static void share_boxes(creel_policy policy)
{
    const creel_cache_options options = {.capacity = 3, .policy = policy};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_box, &options));
    run_workers(read_boxes, cache);
    creel_cache_destroy(cache);
}

/* Waits: each guards or publishes `number`. */

struct waits {
    int *number;
    creel_lock *lock;
    creel_cond *all_arrived;
    creel_semaphore *turn;
    creel_event *published;
    creel_watch *answered;
};

static void *count_in_turn(void *ctx)
{
    const struct waits *waits = ctx;
    for (int round = 0; round < ROUNDS; round++) {
        REQUIRE_OK(creel_semaphore_acquire(waits->turn, 1, CREEL_FOREVER));
        ++*waits->number;
        sched_yield(); /* makes the others wait */
        REQUIRE_OK(creel_semaphore_release(waits->turn, 1));
    }
    return NULL;
}

static void *arrive(void *ctx)
{
    const struct waits *waits = ctx;
    REQUIRE_OK(creel_lock_acquire(waits->lock, CREEL_FOREVER));
    ++*waits->number;
    REQUIRE_OK(creel_cond_notify_all(waits->all_arrived));
    while (*waits->number < WORKERS)
        REQUIRE_OK(creel_cond_wait(waits->all_arrived, CREEL_FOREVER));
    REQUIRE_OK(creel_lock_release(waits->lock));
    return NULL;
}

static void *answer(void *ctx)
{
    const struct waits *waits = ctx;
    REQUIRE_OK(creel_event_wait(waits->published, CREEL_FOREVER));
    *waits->number *= 2;
    REQUIRE_OK(creel_watch_set(waits->answered, &(int){1}));
    return NULL;
}

static void ask(struct waits *waits)
{
    const pthread_t answerer = spawn(answer, waits);
    REQUIRE(creel_watch_wait_equal(waits->answered, &(int){1}, creel_ms(1)) == CREEL_TIMEOUT);
    *waits->number = 21;
    creel_event_set(waits->published);
    REQUIRE_OK(creel_watch_wait_equal(waits->answered, &(int){1}, CREEL_FOREVER));
    REQUIRE(*waits->number == 42);
    pthread_join(answerer, NULL);
}

static void use_waits(void)
{
    struct waits waits = {.number = new_number(0)};
    REQUIRE_OK(creel_lock_create(&waits.lock, CREEL_PLAIN));
    REQUIRE_OK(creel_cond_create(&waits.all_arrived, waits.lock));
    REQUIRE_OK(creel_semaphore_create(&waits.turn, 1, 1));
    REQUIRE_OK(creel_event_create(&waits.published));
    REQUIRE_OK(creel_watch_create(&waits.answered, &creel_type_int, &(int){0}));

    run_workers(arrive, &waits);
    run_workers(count_in_turn, &waits);
    REQUIRE(*waits.number == WORKERS + WORKERS * ROUNDS);
    ask(&waits);

    creel_watch_destroy(waits.answered);
    creel_event_destroy(waits.published);
    creel_semaphore_destroy(waits.turn);
    creel_cond_destroy(waits.all_arrived);
    creel_lock_destroy(waits.lock);
    free(waits.number);
}

/* A tree of plain pointers, whose gets take no lock unless a detector is watching. */

static void *publish_and_read(void *tree)
{
    for (int64_t round = 0; round < ROUNDS; round++) {
        const creel_key key = creel_bytes(&round, sizeof round);
        int *number = new_number((int)round);
        if (creel_tree_add(tree, key, &number) != CREEL_OK)
            free(number);
        REQUIRE_OK(creel_tree_get(tree, key, &number));
        REQUIRE(*number == round);
    }
    return NULL;
}

static void share_a_tree(void)
{
    creel_tree *tree;
    creel_snapshot *all;
    REQUIRE_OK(creel_tree_create(&tree, &creel_type_pointer, &(creel_tree_options){.order = CREEL_BY_INT64}));
    run_workers(publish_and_read, tree);
    REQUIRE_OK(creel_tree_drain(tree, NULL, &all));
    for (int round = 0; round < ROUNDS; round++)
        REQUIRE(take_number(((int *const *)all->values)[round]) == round);
    creel_snapshot_destroy(all);
    creel_tree_destroy(tree);
}

/* A dict: its locked callback guards the number that a value points to. */

static creel_action count_visit(const void *current, void *next, void *ctx)
{
    (void)ctx;
    if (current) {
        ++**(int *const *)current;
        return CREEL_KEEP;
    }
    *(int **)next = new_number(1);
    return CREEL_STORE;
}

static void *visit(void *dict)
{
    for (int round = 0; round < ROUNDS; round++)
        REQUIRE_OK(creel_dict_update(dict, creel_bytes(&round, sizeof round), count_visit, NULL));
    return NULL;
}

static void count_visits(void)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &creel_type_pointer));
    run_workers(visit, dict);
    for (int round = 0; round < ROUNDS; round++) {
        int *visits;
        REQUIRE_OK(creel_dict_pop(dict, creel_bytes(&round, sizeof round), &visits));
        REQUIRE(take_number(visits) == WORKERS);
    }
    creel_dict_destroy(dict);
}

/* Tasks: a number goes out by submit, and comes back through the task's future or the pool's join. */

static creel_status double_number(void *result, void *number)
{
    (void)result;
    *(int *)number *= 2;
    return CREEL_OK;
}

static void run_tasks(void)
{
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = WORKERS, .capacity = BATCH}));
    for (int i = 0; i < ROUNDS; i++) {
        int *number = new_number(i);
        creel_future *future;
        REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = double_number, .ctx = number}, &future,
                                     CREEL_FOREVER));
        REQUIRE_OK(i % 2 ? creel_future_wait(future, CREEL_FOREVER) : creel_pool_join(pool, CREEL_FOREVER));
        REQUIRE(take_number(number) == 2 * i);
        creel_future_release(future);
    }
    creel_pool_destroy(pool);
}

/* The stop event: a wait that it ends sees what was written before the set. */

struct stoppable {
    creel_event *stop;
    creel_queue *idle;
    int *reason;
};

static void *wait_until_stopped(void *ctx)
{
    const struct stoppable *work = ctx;
    creel_stop_on(work->stop);
    REQUIRE(creel_queue_get(work->idle, NULL, CREEL_FOREVER) == CREEL_CANCELLED);
    REQUIRE(*work->reason == 42);
    return NULL;
}

static void stop_a_wait(void)
{
    struct stoppable work = {.idle = new_queue(CREEL_FIFO, 0), .reason = new_number(0)};
    REQUIRE_OK(creel_event_create(&work.stop));
    const pthread_t waiter = spawn(wait_until_stopped, &work);
    sched_yield(); /* lets it fall asleep */
    *work.reason = 42;
    creel_event_set(work.stop);
    pthread_join(waiter, NULL);
    creel_event_destroy(work.stop);
    creel_queue_destroy(work.idle);
    free(work.reason);
}

/* Mistakes: writing to what another thread may be using. */

static void *get_and_write(void *queue)
{
    int *number;
    REQUIRE_OK(creel_queue_get(queue, &number, CREEL_FOREVER));
    ++*number;
    return NULL;
}

static void write_after_put(creel_order order)
{
    creel_queue *queue = new_queue(order, 0);
    const pthread_t consumer = spawn(get_and_write, queue);
    int *number = new_number(0);
    REQUIRE_OK(creel_queue_put(queue, &number, CREEL_FOREVER));
    ++*number;
    pthread_join(consumer, NULL);
    free(number);
    creel_queue_destroy(queue);
}

static void *retain_and_write(void *box)
{
    ++*(int *)creel_box_retain(box);
    return NULL;
}

static void write_to_shared_box(void)
{
    int *box = creel_box_new(sizeof *box, NULL);
    REQUIRE(box);
    const pthread_t other = spawn(retain_and_write, box);
    retain_and_write(box);
    pthread_join(other, NULL);
    for (int owners = 3; owners > 0; owners--)
        creel_box_release(box);
}

static void make_mistake(const char *name)
{
    static const char *const orders[] = {"fifo", "lifo", "priority", "delayed"};
    for (creel_order order = CREEL_FIFO; order <= CREEL_DELAYED; order++)
        if (strcmp(name, orders[order]) == 0)
            write_after_put(order);
    if (strcmp(name, "box") == 0)
        write_to_shared_box();
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        make_mistake(argv[1]);
        return EXIT_SUCCESS;
    }
    for (creel_order order = CREEL_FIFO; order <= CREEL_DELAYED; order++) {
        pass_jobs(order, 0);
        pass_jobs(order, 4);
        pass_batches(order);
    }
    share_boxes(CREEL_LRU);
    share_boxes(CREEL_ADAPTIVE);
    use_waits();
    count_visits();
    share_a_tree();
    run_tasks();
    stop_a_wait();
    return EXIT_SUCCESS;
}
