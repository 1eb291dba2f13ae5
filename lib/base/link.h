/* A circular, doubly linked list whose links live inside its members. The head is a link too. */
#ifndef CREEL_LIB_BASE_LINK_H
#define CREEL_LIB_BASE_LINK_H

#include "base/assert.h"

#include <stdbool.h>

typedef struct creel_link {
    struct creel_link *next, *previous;
} creel_link;

/* From first to last. The body must not remove `link`. */
#define CREEL_FOR_EACH_LINK(link, head)                                                                      \
    for (creel_link * (link) = (head)->next; (link) != (head); (link) = (link)->next)

static inline void creel_link_init(creel_link *head)
{
    head->next = head->previous = head;
}

static inline bool creel_link_is_empty(const creel_link *head)
{
    return head->next == head;
}

static inline void creel_link_append(creel_link *head, creel_link *link)
{
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

static inline void creel_link_remove(creel_link *link)
{
    CREEL_ASSUME(link->next); /* it is in a circular list, which a static analyzer cannot see */
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

#endif
