#include "base/random.h"

#include "base/cancel.h"
#include "base/siphash.h"

#include <creel/common.h>
#include <sys/auxv.h>
#include <sys/random.h>

/* Early in boot, or in a sandbox, getrandom may refuse. The kernel gave the process 16 random bytes at exec;
 * libc makes its stack guard from them, so they only key a hash. */
static void derive_bytes(unsigned char *bytes, size_t size)
{
    creel_seed secret;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    memcpy(&secret, (const void *)getauxval(AT_RANDOM), sizeof secret);
    for (size_t i = 0; i < size; i++) {
        const uint64_t unique[] = {(uintptr_t)&bytes[i], (uint64_t)creel_now()};
        bytes[i] = (unsigned char)creel_siphash(&secret, unique, sizeof unique);
    }
}

void creel_random_bytes(void *bytes, size_t size)
{
    const creel_cancel_state state = creel_cancel_defer();
    if (getrandom(bytes, size, GRND_NONBLOCK) != (ssize_t)size)
        derive_bytes(bytes, size);
    creel_cancel_restore(state);
}
