/* What every descriptor promises, whichever object owns it. */
#include "queue/fixture.h"

#if CREEL_HAS_UNIX

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { EVENT, SUBSCRIPTION, FIFO_GET, FIFO_PUT, LIFO_GET, DELAYED_PUT, DELAYED_GET };
enum { OWNERS = DELAYED_GET + HAS_TIMERFD };

struct owner {
    int kind;
    creel_queue *queue;
    creel_event *event;
    creel_watch *watch;
    creel_subscription *subscription;
    int fds[2];
};

static bool is_for_room(const struct owner *owner)
{
    return owner->kind == FIFO_PUT || owner->kind == DELAYED_PUT;
}

/* An owner that is not ready, and has no descriptor yet. */
static struct owner owner_of(int kind)
{
    struct owner owner = {.kind = kind};
    if (kind == EVENT) {
        REQUIRE_OK(creel_event_create(&owner.event));
    } else if (kind == SUBSCRIPTION) {
        REQUIRE_OK(creel_watch_create(&owner.watch, &creel_type_int, INT(0)));
        REQUIRE_OK(creel_watch_subscribe(owner.watch, 0, NULL, &owner.subscription));
    } else {
        owner.queue = queue_of_ints(kind >= DELAYED_PUT ? CREEL_DELAYED
                                    : kind == LIFO_GET  ? CREEL_LIFO
                                                        : CREEL_FIFO,
                                    1);
        queue_put_range(owner.queue, 1, is_for_room(&owner));
    }
    return owner;
}

static void destroy_owner(const struct owner *owner)
{
    creel_queue_destroy(owner->queue);
    creel_event_destroy(owner->event);
    creel_subscription_destroy(owner->subscription);
    creel_watch_destroy(owner->watch);
}

static creel_status get_fd(const struct owner *owner, int *fd)
{
    if (owner->queue)
        return creel_queue_fd(owner->queue, is_for_room(owner) ? CREEL_CAN_PUT : CREEL_CAN_GET, fd);
    return owner->event ? creel_event_fd(owner->event, fd) : creel_subscription_fd(owner->subscription, fd);
}

static void set_ready(const struct owner *owner, bool ready)
{
    if (owner->queue && ready == is_for_room(owner))
        queue_take(owner->queue);
    else if (owner->queue)
        queue_put_range(owner->queue, 1, 1);
    else if (owner->event)
        (ready ? creel_event_set : creel_event_clear)(owner->event);
    else if (ready)
        REQUIRE_OK(creel_watch_set(owner->watch, INT(1)));
    else
        REQUIRE_OK(creel_subscription_next(owner->subscription, NULL, NULL, NULL, CREEL_NOWAIT));
}

static int first_free_fd(int from)
{
    int fd = from;
    while (fcntl(fd, F_GETFD) != -1)
        fd++;
    return fd;
}

static void ask_for_fd(size_t index, void *ctx)
{
    struct owner *owner = ctx;
    REQUIRE_OK(get_fd(owner, &owner->fds[index]));
}

TEST_EACH(descriptor_is_made_once_on_first_use_and_closed_on_exec_and_destroy, OWNERS)
{
    const int lowest = first_free_fd(0);
    const int spare = first_free_fd(lowest + 1);
    struct owner owner = owner_of(_i);
    REQUIRE_EQ(first_free_fd(0), lowest);
    test_run_threads(2, ask_for_fd, &owner);
    REQUIRE_EQ(owner.fds[0], lowest);
    REQUIRE_EQ(owner.fds[1], lowest);
    /* Where the descriptor is a pipe, its other end counts too. */
    const int opened[] = {lowest, first_free_fd(0) == spare ? lowest : spare};
    for (size_t i = 0; i < COUNT_OF(opened); i++)
        REQUIRE_EQ(fcntl(opened[i], F_GETFD), FD_CLOEXEC);
    destroy_owner(&owner);
    for (size_t i = 0; i < COUNT_OF(opened); i++)
        REQUIRE_EQ(fcntl(opened[i], F_GETFD), -1);
}

/* Gives the descriptor call's errno, with a limit that leaves this process no descriptor to open. */
static int errno_with_none_left(const struct owner *owner)
{
    struct rlimit usual;
    REQUIRE_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
    REQUIRE_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)first_free_fd(0), usual.rlim_max}), 0);
    int fd = -7;
    const creel_status status = get_fd(owner, &fd);
    const int cause = errno;
    REQUIRE_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
    REQUIRE_STATUS(status, CREEL_SYSTEM);
    REQUIRE_EQ(fd, -7);
    return cause;
}

TEST_EACH(running_out_of_descriptors_is_system_and_loses_nothing, OWNERS)
{
    const struct owner owner = owner_of(_i);
    set_ready(&owner, true);
    REQUIRE_EQ(errno_with_none_left(&owner), EMFILE);
    int fd;
    REQUIRE_OK(get_fd(&owner, &fd));
    REQUIRE(test_is_readable(fd, -1));
    set_ready(&owner, false);
    REQUIRE(!test_is_readable(fd, 0));
    destroy_owner(&owner);
}

/* Reading, writing and closing a descriptor are cancellation points unless the library masks them. */
static creel_status use_with_cancellation_pending(void *owner)
{
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    const creel_status status = get_fd(owner, INT(0));
    set_ready(owner, true);
    set_ready(owner, false);
    destroy_owner(owner);
    return status;
}

TEST_EACH(descriptor_adds_no_cancellation_point, OWNERS)
{
    struct owner owner = owner_of(_i);
    REQUIRE_OK(test_elsewhere(use_with_cancellation_pending, &owner));
}

static void ask_with_cancellation_pending(size_t index, void *owner)
{
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    ask_for_fd(index, owner);
}

/* Moving a descriptor closes the first one, so a cancellation is pending here too. */
TEST_EACH(descriptor_never_takes_the_place_of_a_closed_standard_stream, OWNERS)
{
    struct owner owner = owner_of(_i);
    const int input = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    test_run_threads(1, ask_with_cancellation_pending, &owner);
    REQUIRE(owner.fds[0] > STDERR_FILENO);
    REQUIRE_EQ(first_free_fd(0), STDIN_FILENO);
    REQUIRE_EQ(fcntl(owner.fds[0], F_GETFD), FD_CLOEXEC);
    set_ready(&owner, true);
    REQUIRE(test_is_readable(owner.fds[0], -1));
    destroy_owner(&owner);
    dup2(input, STDIN_FILENO);
    close(input);
}

#endif
