/* What a C programmer would write instead: a chained hash table under one mutex, with a linked list for the
 * LRU cache. It hashes before it locks. Unlike creel's, it has one value type and never shrinks. */
#include "calls.h"
#include "contenders/hash.h"

#include <pthread.h>
#include <stdlib.h>

struct entry {
    struct entry *next;
    uint64_t value;
    uint32_t hash, key_size;
    char key[];
};

/* Comes just before each entry of a cache, in the same block. */
struct age {
    struct age *older, *newer;
};

struct table {
    pthread_mutex_t mutex; /* guards all below */
    struct entry **buckets;
    size_t bucket_count; /* a power of two */
    size_t count, capacity;
    struct age ages; /* a circle: `newer` is the oldest entry, and `older` the newest */
};

static uint32_t hash_of(struct key key)
{
    return (uint32_t)hash_bytes(key.data, key.size);
}

static void rehash(struct table *table, size_t bucket_count)
{
    struct entry **buckets = allocate_apart(bucket_count * sizeof(struct entry *));
    for (size_t i = 0; i < table->bucket_count; i++) {
        while (table->buckets[i]) {
            struct entry *entry = table->buckets[i];
            table->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (bucket_count - 1)];
            buckets[entry->hash & (bucket_count - 1)] = entry;
        }
    }
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = bucket_count;
}

static void *cache_create(size_t capacity, UNUSED int setting)
{
    struct table *table = allocate_apart(sizeof *table);
    *table = (struct table){
        .mutex = PTHREAD_MUTEX_INITIALIZER, .capacity = capacity, .ages = {&table->ages, &table->ages}};
    rehash(table, 16);
    return table;
}

static void *table_create(UNUSED size_t size, int setting)
{
    return cache_create(0, setting);
}

/* The link that points to the key's entry, or the NULL one at the end of its chain. */
static inline struct entry **find(struct table *table, struct key key, uint32_t hash)
{
    struct entry **link = &table->buckets[hash & (table->bucket_count - 1)];
    for (; *link; link = &(*link)->next)
        if ((*link)->hash == hash && (*link)->key_size == key.size &&
            !memcmp((*link)->key, key.data, key.size))
            break;
    return link;
}

static struct age *age_of(struct entry *entry)
{
    return (struct age *)entry - 1;
}

static void unlink_age(struct age *age)
{
    age->older->newer = age->newer;
    age->newer->older = age->older;
}

static void make_newest(struct table *table, struct age *age)
{
    unlink_age(age);
    *age = (struct age){.older = table->ages.older, .newer = &table->ages};
    age->older->newer = age;
    table->ages.older = age;
}

static inline struct entry *find_or_insert(struct table *table, struct key key, uint32_t hash)
{
    struct entry **link = find(table, key, hash);
    if (*link)
        return *link;
    size_t prefix = table->capacity ? sizeof(struct age) : 0;
    char *block = allocate(prefix + sizeof(struct entry) + key.size);
    struct entry *entry = (struct entry *)(block + prefix);
    *entry = (struct entry){.hash = hash, .key_size = (uint32_t)key.size};
    memcpy(entry->key, key.data, key.size);
    if (table->capacity)
        *age_of(entry) = (struct age){age_of(entry), age_of(entry)};
    *link = entry;
    if (++table->count > table->bucket_count)
        rehash(table, 2 * table->bucket_count);
    return entry;
}

static struct age *evict(struct table *table)
{
    struct age *oldest = table->ages.newer;
    struct entry *entry = (struct entry *)(oldest + 1);
    unlink_age(oldest);
    *find(table, (struct key){entry->key, entry->key_size}, entry->hash) = entry->next;
    table->count--;
    return oldest;
}

static void table_add(void *map, struct key key, uint64_t amount)
{
    struct table *table = map;
    uint32_t hash = hash_of(key);
    pthread_mutex_lock(&table->mutex);
    find_or_insert(table, key, hash)->value += amount;
    pthread_mutex_unlock(&table->mutex);
}

static void table_put(void *map, struct key key, uint64_t value)
{
    struct table *table = map;
    uint32_t hash = hash_of(key);
    struct age *evicted = NULL;
    pthread_mutex_lock(&table->mutex);
    struct entry *entry = find_or_insert(table, key, hash);
    entry->value = value;
    if (table->capacity) {
        make_newest(table, age_of(entry));
        if (table->count > table->capacity)
            evicted = evict(table);
    }
    pthread_mutex_unlock(&table->mutex);
    free(evicted);
}

static bool table_get(void *map, struct key key, uint64_t *value)
{
    struct table *table = map;
    uint32_t hash = hash_of(key);
    pthread_mutex_lock(&table->mutex);
    struct entry *entry = *find(table, key, hash);
    if (entry) {
        *value = entry->value;
        if (table->capacity)
            make_newest(table, age_of(entry));
    }
    pthread_mutex_unlock(&table->mutex);
    return entry != NULL;
}

static bool table_remove(void *map, struct key key)
{
    struct table *table = map;
    uint32_t hash = hash_of(key);
    pthread_mutex_lock(&table->mutex);
    struct entry **link = find(table, key, hash);
    struct entry *entry = *link;
    bool found = entry != NULL;
    if (found) {
        *link = entry->next;
        table->count--;
    }
    pthread_mutex_unlock(&table->mutex);
    free(entry);
    return found;
}

static uint64_t table_count(void *map)
{
    return ((const struct table *)map)->count;
}

static uint64_t table_sum(void *map)
{
    const struct table *table = map;
    uint64_t sum = 0;
    for (size_t i = 0; i < table->bucket_count; i++)
        for (const struct entry *entry = table->buckets[i]; entry; entry = entry->next)
            sum += entry->value;
    return sum;
}

const struct keyed_calls counter_calls = {table_create, table_add, table_get, NULL, table_sum};
const struct keyed_calls dict_calls = {table_create, table_put, table_get, table_remove, table_count};
const struct keyed_calls cache_calls = {cache_create, table_put, table_get, NULL, table_count};
