#include "base/random.h"
#include "support/harness.h"

#include <errno.h>
#include <sys/types.h>

static bool refuses;

#ifdef __linux__
ssize_t real_getrandom(void *bytes, size_t size, unsigned flags) __asm__("__real_getrandom");
ssize_t wrap_getrandom(void *bytes, size_t size, unsigned flags) __asm__("__wrap_getrandom");

ssize_t wrap_getrandom(void *bytes, size_t size, unsigned flags)
{
    if (!refuses)
        return real_getrandom(bytes, size, flags);
    errno = ENOSYS;
    return -1;
}
#endif

TEST(seeds_differ_even_where_the_kernel_refuses_to_give_them)
{
    uint64_t seeds[2] = {0};
    refuses = true;
    creel_random_bytes(&seeds[0], sizeof *seeds);
    creel_random_bytes(&seeds[1], sizeof *seeds);
    refuses = false;
    REQUIRE(seeds[0] != 0 && seeds[1] != 0 && seeds[0] != seeds[1]);
}
