#include "sync/nest.h"

#include "base/cancel.h"
#include "base/stack.h"
#include "sync/identity.h"
#include "sync/spawn.h"
#include "sync/waitgraph.h"

enum {
    SHALLOW_BYTES = 2048,      /* a chain this short is not worth measuring */
    ASSUMED_STACK = 128 << 10, /* where the system cannot tell; musl's default, the least that is common */
    TEMPORARY_STACK = 8 << 20  /* at least, so that a long chain takes few threads */
};

struct nested_call {
    void (*run)(void *ctx);
    void *ctx;
    struct creel_thread *caller;
    struct creel_thread state; /* a copy, for the caller goes on writing its own */
};

/* Tasks may rely on what a pool's hooks set up in each thread. The edge from the caller lets a wait for one
 * of its loads be found as a cycle. */
static void continue_chain(void *ctx)
{
    const struct nested_call *call = ctx;
    const creel_thread_setup *setup = creel_self.setup;
    if (call->state.running && setup->on_start)
        setup->on_start(setup->ctx);
    const struct creel_thread own = creel_self;
    creel_self = call->state;
    creel_self.setup = setup;
    creel_self.stack = own.stack;
    creel_waitgraph_add_joiner(call->caller);
    call->run(call->ctx);
    creel_waitgraph_remove(call->caller);
    creel_self = own;
    if (call->state.running && setup->on_stop)
        setup->on_stop(setup->ctx);
}

static size_t room_for_chain(void)
{
    const size_t known = creel_stack_below(creel_self.stack.chain_start);
    const size_t asked = creel_self.setup ? creel_self.setup->stack_size : 0;
    return (known ? known : asked ? asked : ASSUMED_STACK) / 2;
}

static CREEL_COLD bool run_in_temporary_thread(void (*run)(void *ctx), void *ctx)
{
    creel_spawned thread = {.setup = creel_self.setup ? *creel_self.setup : creel_thread_setup_default()};
    (void)creel_thread_name(); /* so that both threads have the same */
    thread.run = continue_chain;
    thread.ctx = &(struct nested_call){run, ctx, &creel_self, creel_self};
    if (thread.setup.stack_size < TEMPORARY_STACK)
        thread.setup.stack_size = TEMPORARY_STACK;
    if (creel_spawn(&thread) != 0)
        return false;
    creel_spawn_join(&thread);
    return true;
}

void creel_nest(void (*run)(void *ctx), void *ctx)
{
    const creel_cancel_state state = creel_cancel_defer();
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0), start = creel_self.stack.chain_start;
    if (!start)
        creel_self.stack.chain_start = here;
    const bool is_deep = start && start - here > SHALLOW_BYTES && start - here > room_for_chain();
    if (!is_deep || !run_in_temporary_thread(run, ctx))
        run(ctx);
    creel_self.stack.chain_start = start;
    creel_cancel_restore(state);
}
