/* A plugin with a copy of creel of its own. */
#include <creel.h>

creel_list *plugin_make_locked_list(void);
int plugin_can_take(creel_list *list);

creel_list *plugin_make_locked_list(void)
{
    creel_list *list;
    if (creel_list_create(&list, &creel_type_int) != CREEL_OK)
        return NULL;
    return creel_lock_acquire(creel_list_get_lock(list), CREEL_FOREVER) == CREEL_OK ? list : NULL;
}

/* The first acquire makes this copy give the thread a name. */
int plugin_can_take(creel_list *list)
{
    creel_list *own = plugin_make_locked_list();
    creel_lock_release(creel_list_get_lock(own));
    creel_list_destroy(own);
    return list && creel_lock_acquire(creel_list_get_lock(list), CREEL_NOWAIT) == CREEL_OK;
}
