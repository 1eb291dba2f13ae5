/* A list with Python's indexes: -1 is the last item. See creel_list(3). */
#ifndef CREEL_LIST_H
#define CREEL_LIST_H

#include <creel/lock.h>

CREEL_BEGIN_DECLS

typedef struct creel_list creel_list;

CREEL_MUST_CHECK creel_status creel_list_create(creel_list **list, const creel_type *type);
void creel_list_destroy(creel_list *list);

creel_status creel_list_append(creel_list *list, const void *item);
/* CREEL_EXISTS if an equal item is there. */
creel_status creel_list_append_unique(creel_list *list, const void *item);
/* Appends all of the items, or none. */
creel_status creel_list_extend(creel_list *list, const void *items, size_t count);
/* An index past either end means that end. */
creel_status creel_list_insert(creel_list *list, ptrdiff_t index, const void *item);

/* get copies the item, set drops the one it replaces, and pop moves it out (or drops it, for NULL). */
creel_status creel_list_get(creel_list *list, ptrdiff_t index, void *item);
creel_status creel_list_set(creel_list *list, ptrdiff_t index, const void *item);
creel_status creel_list_pop(creel_list *list, ptrdiff_t index, void *item);

/* Both act on the first equal item. */
creel_status creel_list_find(creel_list *list, const void *item, size_t *index);
creel_status creel_list_remove(creel_list *list, const void *item);
creel_status creel_list_remove_if(creel_list *list, creel_predicate_fn match, void *ctx, size_t *removed);

/* Stable, by the type's `compare`. */
creel_status creel_list_sort(creel_list *list);
creel_status creel_list_reverse(creel_list *list);
creel_status creel_list_clear(creel_list *list);
size_t creel_list_size(creel_list *list);
creel_status creel_list_snapshot(creel_list *list, creel_snapshot **snapshot);

/* The list's own recursive lock. Hold it to make several calls one step. */
creel_lock *creel_list_get_lock(creel_list *list);

CREEL_END_DECLS

#endif
