/* Compiles cleanly as C99 and as C++11. compile.sh turns each RIGHT into WRONG in turn, and expects
 * an error. */
#include <creel/typed.h>

#define RIGHT(right, wrong) right
#define WRONG(right, wrong) wrong

struct job {
    int id;
};
struct reply {
    int id;
};
struct largest {
    char bytes[RIGHT(CREEL_ITEM_MAX, CREEL_ITEM_MAX + 1)];
};
struct aligned {
    __attribute__((aligned(RIGHT(8, 64)))) char byte;
};
CREEL_DEFINE_LIST(aligned_list, struct aligned);
typedef int pair[2];

bool copy_job(struct job *job);
void drop_job(struct job *job);
int compare_jobs(const struct job *a, const struct job *b);
bool match_job(const struct job *job, void *ctx);
creel_action update_job(const struct job *current, struct job *next, void *ctx);
creel_status load_job(creel_key key, struct job *job, creel_load *load, void *ctx);
void job_changed(const struct job *before, const struct job *after, void *ctx);
creel_status make_job(struct job *job, void *ctx);

bool copy_reply(struct reply *reply);
void drop_reply(struct reply *reply);
int compare_replies(const struct reply *a, const struct reply *b);
bool match_reply(const struct reply *reply, void *ctx);
creel_action update_reply(const struct reply *current, struct reply *next, void *ctx);
creel_status load_reply(creel_key key, struct reply *reply, creel_load *load, void *ctx);
void reply_changed(const struct reply *before, const struct reply *after, void *ctx);
creel_status make_reply(struct reply *reply, void *ctx);

/* A program's own names, which the wrappers must not shadow. */
extern int item, value, key, timeout, options, type, count, self, status;

CREEL_DEFINE_QUEUE(job_queue, struct job);
CREEL_DEFINE_QUEUE(other_queue, struct job);
CREEL_DEFINE_QUEUE(pointer_queue, struct job *);
CREEL_DEFINE_QUEUE(largest_queue, struct largest);
CREEL_DEFINE_QUEUE(pair_queue, RIGHT(pair *, pair));
CREEL_DEFINE_LIST(job_list, struct job);
CREEL_DEFINE_DEQUE(job_deque, struct job);
CREEL_DEFINE_DICT(job_dict, struct job);
CREEL_DEFINE_TREE(job_tree, struct job);
CREEL_DEFINE_CACHE(job_cache, struct job);
CREEL_DEFINE_WATCH(job_watch, struct job);
CREEL_DEFINE_FUTURE(job_future, struct job);
CREEL_DEFINE_FUTURE(reply_future, struct reply);

CREEL_DEFINE_QUEUE_WITH(queue, struct job, NULL, RIGHT(drop_job, drop_reply), NULL);
CREEL_DEFINE_LIST_WITH(list, struct job, NULL, NULL, RIGHT(compare_jobs, compare_replies));
CREEL_DEFINE_DEQUE_WITH(deque, struct job, RIGHT(copy_job, copy_reply), drop_job);
CREEL_DEFINE_DICT_WITH(dict, struct job, RIGHT(copy_job, drop_job), drop_job);
CREEL_DEFINE_CACHE_WITH(cache, struct job, copy_job, RIGHT(drop_job, drop_reply));
CREEL_DEFINE_WATCH_WITH(watch, struct job, copy_job, drop_job, RIGHT(compare_jobs, match_job));
CREEL_DEFINE_FUTURE_WITH(future, struct job, copy_job, RIGHT(drop_job, drop_reply));

struct containers {
    job_queue *queue;
    other_queue *other;
    pointer_queue *pointers;
    job_list *list;
    job_deque *deque;
    job_dict *dict;
    job_tree *tree;
    job_cache *cache;
    job_watch *watch;
    job_watch_subscription *subscription;
};

void pass_items(const struct containers *all, struct job job, struct reply reply);
void pass_items(const struct containers *all, struct job job, struct reply reply)
{
    (void)reply;
    job_queue_put(all->queue, RIGHT(job, reply), CREEL_NOWAIT);
    job_queue_put(all->queue, RIGHT(job, &job), CREEL_NOWAIT);
    job_queue_get(all->queue, RIGHT(&job, &reply), CREEL_NOWAIT);
    job_queue_put_many(all->queue, RIGHT(&job, &reply), 1, NULL, CREEL_NOWAIT);
    job_list_append(all->list, RIGHT(job, reply));
    job_list_get(all->list, 0, RIGHT(&job, &reply));
    job_deque_push_back(all->deque, RIGHT(job, reply));
    job_deque_pop_front(all->deque, RIGHT(&job, &reply));
    job_dict_set(all->dict, creel_str("a"), RIGHT(job, reply));
    job_dict_get(all->dict, creel_str("a"), RIGHT(&job, &reply));
    job_cache_put(all->cache, creel_str("a"), RIGHT(job, reply));
    job_cache_get(all->cache, creel_str("a"), RIGHT(&job, &reply));
    job_watch_set(all->watch, RIGHT(job, reply));
    job_watch_subscription_next(all->subscription, NULL, RIGHT(&job, &reply), NULL, CREEL_NOWAIT);
}

void pass_pointers(const struct containers *all, struct job *job, struct reply *reply);
void pass_pointers(const struct containers *all, struct job *job, struct reply *reply)
{
    (void)reply;
    pointer_queue_put(all->pointers, RIGHT(job, reply), CREEL_NOWAIT);
    pointer_queue_put(all->pointers, RIGHT(job, &job), CREEL_NOWAIT);
    pointer_queue_put(all->pointers, RIGHT(job, job->id), CREEL_NOWAIT);
    pointer_queue_get(all->pointers, RIGHT(&job, job), CREEL_NOWAIT);
}

creel_status pass_containers(struct containers *all);
creel_status pass_containers(struct containers *all)
{
    job_queue_close(RIGHT(all->queue, all->other));
    job_list_clear(RIGHT(all->list, all->deque));
    job_deque_clear(RIGHT(all->deque, all->list));
    job_tree_drain(RIGHT(all->tree, all->dict), NULL, NULL);
    job_dict_clear(RIGHT(all->dict, all->cache));
    job_cache_clear(RIGHT(all->cache, all->dict));
    job_watch_close(RIGHT(all->watch, all->subscription));
    creel_queue_close(RIGHT(job_queue_untyped(all->queue), all->queue));
    return job_queue_create(RIGHT(&all->queue, &all->other), NULL);
}

void pass_callbacks(const struct containers *all, struct job *job);
void pass_callbacks(const struct containers *all, struct job *job)
{
    static job_watch_listener listener = {RIGHT(job_changed, reply_changed), NULL};
    job_watch_listen(all->watch, &listener, NULL);
    job_queue_remove_if(all->queue, RIGHT(match_job, match_reply), NULL, NULL);
    job_dict_update(all->dict, creel_str("a"), RIGHT(update_job, update_reply), NULL);
    job_cache_get_or_load(all->cache, creel_str("a"), job, RIGHT(load_job, load_reply), NULL, CREEL_NOWAIT);
}

void job_done(job_future *done, void *ctx);
void reply_done(reply_future *done, void *ctx);

creel_status pass_futures(creel_pool *pool, job_future *ours, reply_future *other, struct job job);
creel_status pass_futures(creel_pool *pool, job_future *ours, reply_future *other, struct job job)
{
    static const job_future_task task = {RIGHT(make_job, make_reply), NULL, NULL, NULL};
    (void)other;
    job_future_submit(pool, &task, RIGHT(&ours, &other), CREEL_NOWAIT);
    job_future_set(ours, RIGHT(job, &job));
    job_future_take(ours, RIGHT(&job, &job.id), CREEL_NOWAIT);
    return job_future_on_done(ours, RIGHT(job_done, reply_done), NULL);
}
