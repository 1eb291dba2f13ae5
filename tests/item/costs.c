/* What calls cost in memory, allocations and system calls. Nothing here measures time. */
#include "support/holder.h"
#include "support/items.h"

#if CREEL_HAS_UNIX
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { FLOOR_BYTES = 128 * 1024 };

static void fill(const test_holder *holder, size_t count)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(holder_put(holder, &(int64_t){(int64_t)i}));
}

static void drain_one_by_one(const test_holder *holder)
{
    while (holder_take(holder, NULL) == CREEL_OK) {
    }
}

static void drain_by_clear(const test_holder *holder)
{
    REQUIRE_OK(holder_clear(holder));
}

/* A deque has no remove_if. */
static void drain_by_predicate(const test_holder *holder)
{
    if (holder->queue)
        REQUIRE_OK(creel_queue_remove_if(holder->queue, test_always, NULL, NULL));
    else if (holder->list)
        REQUIRE_OK(creel_list_remove_if(holder->list, test_always, NULL, NULL));
    else
        drain_by_clear(holder);
}

static void drain_by_batches(const test_holder *holder)
{
    static int64_t items[100000];
    size_t done;
    while (creel_queue_get_many(holder->queue, items, COUNT_OF(items), &done, CREEL_NOWAIT) == CREEL_OK) {
    }
    drain_one_by_one(holder);
}

TEST_EACH(drained_container_gives_its_memory_back, HOLDER_KINDS)
{
    static void (*const drains[])(const test_holder *) = {drain_one_by_one, drain_by_clear,
                                                          drain_by_predicate, drain_by_batches};
    const size_t count = test_scale(200000, 100);
    test_holder holder;
    REQUIRE_OK(holder_create(&holder, _i, &creel_type_int64));
    const size_t before = test_heap_bytes();
    for (size_t i = 0; i < COUNT_OF(drains); i++) {
        fill(&holder, count);
        REQUIRE(before == 0 || test_heap_bytes() + FLOOR_BYTES >= before + count * sizeof(int64_t));
        drains[i](&holder);
        REQUIRE_EQ(holder_size(&holder), 0);
        REQUIRE(test_heap_bytes() <= before + FLOOR_BYTES);
    }
    holder_destroy(&holder);
}

TEST(drained_subscription_gives_its_memory_back)
{
    creel_watch *watch;
    creel_subscription *subscription;
    REQUIRE_OK(creel_watch_create(&watch, &creel_type_int, INT(0)));
    REQUIRE_OK(creel_watch_subscribe(watch, 0, NULL, &subscription));
    const size_t before = test_heap_bytes();
    const int count = (int)test_scale(200000, 100);
    for (int value = 1; value <= count; value++)
        REQUIRE_OK(creel_watch_set(watch, &value));
    for (int value = 1; value <= count; value++)
        REQUIRE_OK(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT));
    REQUIRE(test_heap_bytes() <= before + FLOOR_BYTES);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

/* Swings between empty and a hundred items, as a busy container does. */
static void swing(const test_holder *holder, size_t rounds)
{
    for (size_t round = 0; round < rounds; round++) {
        fill(holder, 100);
        drain_one_by_one(holder);
        if (holder->queue)
            REQUIRE_OK(creel_queue_task_done(holder->queue, 100));
    }
}

static test_holder warm_holder(int kind)
{
    test_holder holder;
    REQUIRE_OK(holder_create(&holder, kind, &creel_type_int64));
    swing(&holder, 1);
    return holder;
}

TEST_EACH(uncontended_puts_and_gets_allocate_nothing, HOLDER_KINDS)
{
    const test_holder holder = warm_holder(_i);
    const size_t before = test_allocations();
    REQUIRE(before > 0);
    swing(&holder, test_scale(1000, 3));
    REQUIRE_EQ(test_allocations(), before);
    holder_destroy(&holder);
}

#if CREEL_HAS_UNIX
enum verdict { MADE_NO_SYSTEM_CALL = 10, MADE_A_SYSTEM_CALL, HAS_NO_SECCOMP };

static void report_system_call(int signal_number)
{
    (void)signal_number;
    syscall(SYS_exit_group, MADE_A_SYSTEM_CALL); /* ASan would make a call of its own before _exit */
}

/* Traps every system call but exit. A delayed queue reads the clock, which is a call where there is
 * no vDSO. */
static void forbid_system_calls(bool allow_clock)
{
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allow_clock ? SYS_clock_gettime : SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {.len = COUNT_OF(program), .filter = program};
    REQUIRE_EQ(sigaction(SIGSYS, &(struct sigaction){.sa_handler = report_system_call}, NULL), 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        _exit(HAS_NO_SECCOMP);
}

static enum verdict swing_in_a_child(int kind, bool with_descriptor)
{
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        const test_holder holder = warm_holder(kind);
        if (with_descriptor)
            REQUIRE_OK(creel_queue_fd(holder.queue, CREEL_CAN_GET, INT(0)));
        forbid_system_calls(kind == CREEL_DELAYED);
        swing(&holder, 100);
        syscall(SYS_exit_group, MADE_NO_SYSTEM_CALL);
    }
    int status;
    REQUIRE_EQ(waitpid(child, &status, 0), child);
    REQUIRE(WIFEXITED(status));
    return (enum verdict)WEXITSTATUS(status);
}

TEST(uncontended_puts_and_gets_make_no_system_call)
{
    /* A descriptor has to be written to, which shows that the trap works. Detectors make calls of
     * their own. */
    const enum verdict canary = test_scale(true, false) ? swing_in_a_child(CREEL_FIFO, true) : HAS_NO_SECCOMP;
    if (canary == HAS_NO_SECCOMP) {
        test_skip("system calls cannot be trapped here");
        return;
    }
    REQUIRE_EQ(canary, MADE_A_SYSTEM_CALL);
    for (int kind = 0; kind < HOLDER_KINDS; kind++)
        REQUIRE_EQ(swing_in_a_child(kind, false), MADE_NO_SYSTEM_CALL);
}
#endif
