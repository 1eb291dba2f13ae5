#include "sync/spawn.h"

#include "base/cancel.h"
#include "base/signals.h"
#include "base/system.h"

#include <errno.h>
#include <unistd.h>

static void *spawned_main(void *ctx)
{
    const creel_spawned *thread = ctx;
    if (!CREEL_HAS_NAMING_OF_OTHER_THREADS && thread->setup.name[0])
        CREEL_NAME_THREAD(pthread_self(), thread->setup.name);
    creel_self.setup = &thread->setup;
    const creel_cancel_state state = creel_cancel_defer();
    thread->run(thread->ctx);
    creel_cancel_restore(state);
    return NULL;
}

/* Every system refuses a stack below its minimum, and some refuse one that is not whole pages. */
static int set_stack_size(pthread_attr_t *attributes, size_t wanted)
{
    if (wanted > PTRDIFF_MAX)
        return EAGAIN;
#if CREEL_HAS_UNIX
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const long least = sysconf(_SC_THREAD_STACK_MIN);
    const size_t size = least > 0 && wanted < (size_t)least ? (size_t)least : wanted;
    wanted = (size + page - 1) / page * page;
#endif
    return pthread_attr_setstacksize(attributes, wanted);
}

int creel_spawn(creel_spawned *thread)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error != 0)
        return error;
    if (thread->setup.stack_size > 0)
        error = set_stack_size(&attributes, thread->setup.stack_size);
    if (error == 0)
#if CREEL_HAS_UNIX
        error = creel_create_masked_thread(&thread->id, &attributes, spawned_main, thread,
                                           &thread->setup.program_mask);
#else
        error = pthread_create(&thread->id, &attributes, spawned_main, thread);
#endif
    pthread_attr_destroy(&attributes);
    if (CREEL_HAS_NAMING_OF_OTHER_THREADS && error == 0 && thread->setup.name[0])
        CREEL_NAME_THREAD(thread->id, thread->setup.name); /* a refusal only leaves it unnamed */
    return error;
}

void creel_spawn_join(creel_spawned *thread)
{
    const creel_cancel_state state = creel_cancel_defer();
    pthread_join(thread->id, NULL);
    creel_cancel_restore(state);
}
