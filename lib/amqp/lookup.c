/* getaddrinfo has no timeout and cannot be interrupted. So a name is looked up by a thread of its own, which
 * is left to finish alone if the deadline passes or the handle is destroyed. The two threads share a box. */
#include "amqp/lookup.h"

#include <arpa/inet.h>
#include <creel/event.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>

typedef struct host_lookup {
    char host[CREEL_AMQP_NAME_MAX + 1], port[sizeof "65535"];
    creel_event *finished;
    struct addrinfo *addresses;
    int result; /* getaddrinfo's */
} host_lookup;

/* A thread that is left alone must not have its code unloaded under it, and waiting for it would hold up
 * dlclose and exit. So the object that has this code, be it libcreel-amqp or a plugin that linked the
 * archive, is made to stay. A link cannot do that: dlopen would deadlock with a dlclose that is destroying
 * the handle. */
static void keep_library_loaded(void)
{
    static const char anchor = 0;
    Dl_info object;
    if (dladdr(&anchor, &object) && !dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror(); /* it is the program itself, which stays anyway */
}

void creel_amqp_prepare_lookups(const creel_amqp_settings *settings)
{
    for (size_t i = 0; i < settings->url_count; i++) {
        struct in6_addr address;
        const char *host = settings->urls[i].host;
        if (inet_pton(AF_INET, host, &address) != 1 && inet_pton(AF_INET6, host, &address) != 1)
            keep_library_loaded();
    }
}

static void finalize_lookup(void *box)
{
    host_lookup *lookup = box;
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    creel_event_destroy(lookup->finished);
}

static void find_addresses(host_lookup *lookup, int flags)
{
    const struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    lookup->result = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
}

static void *run_lookup(void *box)
{
    host_lookup *lookup = box;
    find_addresses(lookup, 0);
    creel_event_set(lookup->finished);
    creel_box_release(lookup);
    return NULL;
}

static bool look_up_in_thread(host_lookup *lookup, creel_amqp_waker *waker, int64_t deadline,
                              creel_amqp_problem *problem)
{
    int finished_fd;
    if (creel_event_create(&lookup->finished) != CREEL_OK)
        return creel_amqp_out_of_memory(problem);
    if (creel_event_fd(lookup->finished, &finished_fd) != CREEL_OK)
        return creel_amqp_fail_errno(problem, "cannot look up the host", errno);

    pthread_t thread; /* it inherits this thread's blocked signals */
    const int error = pthread_create(&thread, NULL, run_lookup, creel_box_retain(lookup));
    if (error != 0) {
        creel_box_release(lookup);
        return creel_amqp_fail_errno(problem, "cannot start a thread to look up the host", error);
    }
    if (!creel_amqp_await(waker, finished_fd, POLLIN, deadline)) {
        pthread_detach(thread);
        return creel_amqp_fail(problem, "looking up the host takes too long");
    }
    pthread_join(thread, NULL);
    if (lookup->result != 0)
        return creel_amqp_fail(problem, "cannot look up the host: %s", gai_strerror(lookup->result));
    return true;
}

struct addrinfo *creel_amqp_look_up(const creel_amqp_url *url, creel_amqp_waker *waker, int64_t deadline,
                                    creel_amqp_problem *problem)
{
    host_lookup *lookup = creel_box_new(sizeof *lookup, finalize_lookup);
    if (!lookup) {
        creel_amqp_out_of_memory(problem);
        return NULL;
    }
    snprintf(lookup->host, sizeof lookup->host, "%s", url->host);
    snprintf(lookup->port, sizeof lookup->port, "%u", (uint16_t)url->port);

    struct addrinfo *addresses = NULL;
    find_addresses(lookup, AI_NUMERICHOST);
    if (lookup->result == 0 || look_up_in_thread(lookup, waker, deadline, problem)) {
        addresses = lookup->addresses;
        lookup->addresses = NULL;
    }
    creel_box_release(lookup);
    return addresses;
}
