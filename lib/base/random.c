#include "base/random.h"

#include "base/cancel.h"
#include "base/siphash.h"

#include <creel/common.h>
#include <unistd.h>

#if CREEL_HAS_GETRANDOM

#include <sys/auxv.h>
#include <sys/random.h>

static bool ask_system_for_bytes(void *bytes, size_t size)
{
    return getrandom(bytes, size, GRND_NONBLOCK) == (ssize_t)size;
}

/* The kernel gave the process 16 random bytes at exec. libc makes its stack guard from them, so they are used
 * only to key a hash. */
static creel_seed process_secret(void)
{
    creel_seed secret;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    memcpy(&secret, (const void *)getauxval(AT_RANDOM), sizeof secret);
    return secret;
}

#else

#if CREEL_HAS_UNIX
#include <sys/random.h>

static bool ask_system_for_bytes(void *bytes, size_t size)
{
    return getentropy(bytes, size) == 0;
}
#else
/* RtlGenRandom, declared here because <windows.h> would bring thousands of names into the two-file build. */
unsigned char __stdcall SystemFunction036(void *bytes, unsigned long size);

static bool ask_system_for_bytes(void *bytes, size_t size)
{
    return SystemFunction036(bytes, (unsigned long)size);
}
#endif

/* The addresses of the library and of the thread's state are randomized. */
static creel_seed process_secret(void)
{
    return (creel_seed){(uintptr_t)process_secret, (uintptr_t)&creel_self};
}

#endif

/* For when the system refuses, as it may early in boot or in a sandbox. */
static void derive_bytes(unsigned char *bytes, size_t size)
{
    const creel_seed secret = process_secret();
    for (size_t i = 0; i < size; i++) {
        const uint64_t unique[] = {(uintptr_t)&bytes[i], (uint64_t)creel_now()};
        bytes[i] = (unsigned char)creel_siphash(&secret, unique, sizeof unique);
    }
}

void creel_random_bytes(void *bytes, size_t size)
{
    const creel_cancel_state state = creel_cancel_defer();
    if (!ask_system_for_bytes(bytes, size))
        derive_bytes(bytes, size);
    creel_cancel_restore(state);
}
