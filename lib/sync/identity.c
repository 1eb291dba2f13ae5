#include "sync/identity.h"

#include "sync/atomic.h"

/* A process may hold several copies of the library. Each counts from its own counter's address, shifted so
 * that the ranges of copies on different pages lie 2^28 apart. */
uint64_t creel_choose_thread_name(void)
{
    static creel_serial names;
    creel_self.name = ((uint64_t)(uintptr_t)&names << 16) + creel_serial_draw(&names);
    return creel_self.name;
}
