/* A spin pays when it is shorter than the sleep and wake-up that it saves, so each thread keeps account. The
 * time that a spin takes beyond CREEL_SPIN_FREE_NS is added to the thread's debt. After a spin that fails, or
 * when the debt is too large, the thread sleeps without spinning for its next few waits, and that number
 * doubles each time. So a busy pipeline never sleeps, and one with little traffic almost never spins. */
#include "sync/spin.h"

#include "base/clock.h"
#include "base/thread.h"
#include "sync/timing.h"

#include <sched.h>

enum { MAX_PENALTY = 255 };

static void relax(void)
{
#if defined __x86_64__ || defined __i386__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("yield");
#endif
}

void creel_spin_pause(int64_t ns)
{
    const int64_t end = creel_now() + ns;
    do
        relax();
    while (creel_now() < end);
}

static void penalize(void)
{
    creel_self.spin.penalty = (uint16_t)creel_min(2U * creel_self.spin.penalty + 1, MAX_PENALTY);
    creel_self.spin.skips = creel_self.spin.penalty;
    creel_self.spin.debt_ns = 0;
}

static void account(int64_t spent_ns)
{
    const int64_t debt =
        creel_self.spin.debt_ns + creel_earlier(spent_ns, CREEL_SPIN_LIMIT_NS) - CREEL_SPIN_FREE_NS;
    creel_self.spin.debt_ns = debt > 0 ? (int32_t)debt : 0;
    if (debt > CREEL_SPIN_MAX_DEBT_NS)
        penalize();
    else if (debt <= 0)
        creel_self.spin.penalty = (uint16_t)(creel_self.spin.penalty * 7 / 8);
}

/* How far the awaited word has moved from `seen`. */
typedef uint64_t (*progress_fn)(void *word, uint64_t seen);

static CREEL_INLINE bool spin_until(progress_fn progress, void *word, uint64_t seen, bool may_gather,
                                    int64_t deadline)
{
    const bool expects_answer = creel_self.spin.woke_another_cpu;
    creel_self.spin.woke_another_cpu = false;
    if (!creel_host.spins)
        return false;
    if (creel_self.spin.skips > 0) {
        creel_self.spin.skips--;
        return false;
    }

    const int64_t start = creel_now();
    const int64_t end =
        creel_earlier(deadline, start + (expects_answer ? CREEL_SPIN_WAKE_UP_NS : CREEL_SPIN_LIMIT_NS));
    int64_t now = start;
    if (may_gather && creel_self.spin.is_streaming)
        creel_spin_pause(CREEL_SPIN_GATHER_NS);
    uint64_t moved;
    while ((moved = progress(word, seen)) == 0) {
        now = creel_now();
        if (now >= end) {
            penalize();
            return false;
        }
        relax();
    }
    creel_self.spin.is_streaming = moved > 1;
    account(now - start);
    return true;
}

static uint64_t index_progress(void *index, uint64_t seen)
{
    return creel_published_glance(index) - seen;
}

bool creel_spin_until_moved(creel_published *index, uint64_t seen, bool may_gather, int64_t deadline)
{
    return spin_until(index_progress, (void *)index, seen, may_gather, deadline);
}

static uint64_t hint_progress(void *hint, uint64_t seen)
{
    return creel_hint_read(hint) != seen;
}

bool creel_spin_until_raised(creel_hint *hint, int64_t deadline)
{
    return spin_until(hint_progress, (void *)hint, 0, false, deadline);
}

int creel_spin_cpu(void)
{
#if CREEL_HAS_AFFINITY
    if (creel_host.spins)
        return sched_getcpu();
#endif
    return -1;
}

void creel_spin_note_wakeup(int cpu)
{
    if (cpu != creel_spin_cpu())
        creel_self.spin.woke_another_cpu = true;
}
