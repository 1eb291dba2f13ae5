/* The registry of handles, when a fork comes while the first handle is still installing the fork handlers. */
#include "support/harness.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int install_and_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
#define pthread_atfork install_and_fork
#include "mailbox/registry.c" /* NOLINT(bugprone-suspicious-include): it must call the stand-in */
#undef pthread_atfork

static int installations, child_status = -1;

static bool register_a_handle(void)
{
    creel_mailbox mailbox;
    if (!creel_mailbox_register(&mailbox, NULL))
        return false;
    creel_mailbox_unregister(&mailbox);
    return true;
}

static int install_and_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    const int error = pthread_atfork(before, in_parent, in_child);
    if (++installations > 1)
        return error;
    const pid_t child = fork();
    if (child == 0)
        _exit(register_a_handle() && installations == 1 ? 0 : 1);
    REQUIRE_EQ(waitpid(child, &child_status, 0), child);
    return error;
}

/* With two sets of handlers, the child's own next fork would wait for ever for the registry's mutex. */
TEST(a_child_does_not_install_the_fork_handlers_again)
{
    REQUIRE(register_a_handle());
    REQUIRE_EQ(child_status, 0);
}
