/* rabbitmq-c, whose headers moved into a folder in its release 0.12. */
#ifndef CREEL_LIB_AMQP_RABBIT_H
#define CREEL_LIB_AMQP_RABBIT_H

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/framing.h>
#else
#include <amqp.h>
#include <amqp_framing.h>
#endif

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline amqp_table_entry_t creel_amqp_text_field(const char *name, const char *text)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name),
                                {AMQP_FIELD_KIND_UTF8, {.bytes = amqp_cstring_bytes(text)}}};
}

static inline amqp_table_entry_t creel_amqp_number_field(const char *name, int64_t number)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name), {AMQP_FIELD_KIND_I64, {.i64 = number}}};
}

static inline amqp_table_entry_t creel_amqp_true_field(const char *name)
{
    return (amqp_table_entry_t){amqp_cstring_bytes(name), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = true}}};
}

/* NULL if the table has no such field. */
static inline const amqp_field_value_t *creel_amqp_find_field(const amqp_table_t *table, const char *name)
{
    for (int i = 0; i < table->num_entries; i++)
        if (table->entries[i].key.len == strlen(name) &&
            memcmp(table->entries[i].key.bytes, name, strlen(name)) == 0)
            return &table->entries[i].value;
    return NULL;
}

#endif
