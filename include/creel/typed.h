/* Typed wrappers: one line gives a container a type of its own, and functions that the compiler checks.
 *
 *     CREEL_DEFINE_QUEUE(job_queue, struct job);
 *
 *     job_queue *queue;
 *     status = job_queue_create(&queue, NULL);
 *     status = job_queue_put(queue, job, CREEL_FOREVER);
 *     status = job_queue_get(queue, &job, CREEL_FOREVER);
 *
 * Each creel_queue_X becomes job_queue_X, with the same arguments and rules, except that create takes no
 * creel_type, single items go in by value, and callbacks that are arguments see the item's own type.
 * Every definition also gives:
 *
 *     NAME_item               the item's type
 *     NAME_untyped            the same container, for the creel_ functions
 *     NAME_create_with_type   create with a creel_type of the item's size, such as creel_type_string
 *
 * A future also gives NAME_submit, which submits a NAME_task whose `run` writes a NAME_item.
 * CREEL_DEFINE_GROUP(NAME, FUTURE) defines a group for such tasks, and has no items of its own.
 *
 * The _WITH forms are for items that own something or have an order. Any of their functions may be NULL:
 *
 *     bool copy(NAME_item *item);
 *     void drop(NAME_item *item);
 *     int compare(const NAME_item *a, const NAME_item *b);
 *
 * Definitions go at file scope, and may be shared in a header. Names that end in _ are private. */
#ifndef CREEL_TYPED_H
#define CREEL_TYPED_H

#include <creel/typed/future.h>
#include <creel/typed/keyed.h>
#include <creel/typed/queue.h>
#include <creel/typed/sequences.h>
#include <creel/typed/tree.h>
#include <creel/typed/watch.h>

#endif
