#include "sync/aside.h"

#include "base/clock.h"
#include "base/thread.h"
#include "sync/futex.h"
#include "sync/held.h"

/* Its address in `creel_self.guarded` says that the thread owes a turn. Every public call tests that field
 * already, so the common case pays nothing for this. */
static const char owes_turn;

void creel_owe_turn(void)
{
    creel_self.aside_until = creel_now() + CREEL_STEP_ASIDE_NS;
    if (!creel_self.guarded)
        creel_self.guarded = &owes_turn;
}

void creel_step_aside(void)
{
    if (creel_self.guarded != &owes_turn)
        return;
    CREEL_ASSERT(creel_holds_no_mutex());
    creel_self.guarded = NULL;
    if (!creel_has_passed(creel_self.aside_until))
        creel_nap(CREEL_STEP_ASIDE_NS);
}
