/* liburcu's hash table, under its fastest flavour of RCU: reads cost nothing, but each thread must register
 * and say often that it holds no entry. Values are atomics, which are changed in place. */
#define _LGPL_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): inlines the read   \
                        side */
#include "contender.h"
#include "hash.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <urcu/urcu-qsbr.h>

#include <urcu/rculfhash.h>

enum { CALLS_BETWEEN_QUIESCENT_STATES = 1024 };

struct entry {
    struct cds_lfht_node node;
    _Atomic uint64_t value;
    size_t size;
    struct rcu_head retired;
    unsigned char key[];
};

static pthread_key_t registration;
static _Thread_local unsigned calls_left;
static enum kind served;

static void unregister(UNUSED void *value)
{
    urcu_qsbr_unregister_thread();
}

static inline void begin_call(void)
{
    if (calls_left-- > 0)
        return;
    calls_left = CALLS_BETWEEN_QUIESCENT_STATES;
    if (!pthread_getspecific(registration)) {
        urcu_qsbr_register_thread();
        CHECK(pthread_setspecific(registration, &registration) == 0);
    }
    urcu_qsbr_quiescent_state();
}

static void *create(size_t size, int kind)
{
    size_t buckets = 1;
    while (buckets < 2 * size)
        buckets *= 2;
    served = (enum kind)kind;
    CHECK(pthread_key_create(&registration, unregister) == 0);
    return cds_lfht_new_flavor(buckets, buckets, 0, 0, &urcu_qsbr_flavor, NULL);
}

static int has_key(struct cds_lfht_node *node, const void *wanted)
{
    const struct entry *entry = (const struct entry *)node;
    const struct key *key = wanted;
    return entry->size == key->size && memcmp(entry->key, key->data, key->size) == 0;
}

static int has_fixed_key(struct cds_lfht_node *node, const void *wanted)
{
    return memcmp(((const struct entry *)node)->key, ((const struct key *)wanted)->data,
                  sizeof(struct fixed_key)) == 0;
}

static inline struct entry *find(void *table, struct key key)
{
    struct cds_lfht_iter place;
    begin_call();
    cds_lfht_lookup(table, hash_bytes(key.data, key.size), served == DICT ? has_fixed_key : has_key, &key,
                    &place);
    return (struct entry *)cds_lfht_iter_get_node(&place);
}

static void put(void *table, struct key key, uint64_t value)
{
    struct entry *entry = find(table, key);
    if (!entry) {
        struct entry *added = malloc(sizeof *added + key.size);
        CHECK(added);
        *added = (struct entry){.size = key.size};
        memcpy(added->key, key.data, key.size);
        entry = (struct entry *)cds_lfht_add_unique(table, hash_bytes(key.data, key.size), has_key, &key,
                                                    &added->node);
        if (entry != added)
            free(added);
    }
    if (served == COUNTER)
        atomic_fetch_add_explicit(&entry->value, value, memory_order_relaxed);
    else
        atomic_store_explicit(&entry->value, value, memory_order_release);
}

static bool get(void *table, struct key key, uint64_t *value)
{
    struct entry *entry = find(table, key);
    if (entry)
        *value = atomic_load_explicit(&entry->value, memory_order_acquire);
    return entry;
}

static void free_entry(struct rcu_head *retired)
{
    free((char *)retired - offsetof(struct entry, retired));
}

static bool remove_key(void *table, struct key key)
{
    struct entry *entry = find(table, key);
    if (!entry || cds_lfht_del(table, &entry->node) != 0)
        return false;
    urcu_qsbr_call_rcu(&entry->retired, free_entry);
    return true;
}

/* The main thread then sleeps, and must not hold up the freeing of entries. */
static uint64_t total(void *table)
{
    uint64_t sum = 0;
    struct cds_lfht_iter place;
    begin_call();
    for (cds_lfht_first(table, &place); cds_lfht_iter_get_node(&place); cds_lfht_next(table, &place))
        sum += served == COUNTER ? ((struct entry *)cds_lfht_iter_get_node(&place))->value : 1;
    urcu_qsbr_unregister_thread();
    CHECK(pthread_setspecific(registration, NULL) == 0);
    calls_left = 0;
    return sum;
}

static const struct keyed_calls calls = {create, put, get, remove_key, total};

static const struct contender contenders[] = {
    {"liburcu", DICT, DICT, .keyed = &calls},
    {"liburcu", TEXT_DICT, TEXT_DICT, .keyed = &calls},
    {"liburcu", COUNTER, COUNTER, .keyed = &calls},
    {0},
};

int main(void)
{
    return serve(contenders, "");
}
