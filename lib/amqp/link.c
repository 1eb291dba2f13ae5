#include "amqp/link.h"

#include "amqp/session.h"
#include "base/signals.h"

#include <unistd.h>

/* How long each step of connecting may take. It starts short, so that a frozen node does not keep the link
 * from the next URL, and doubles with each round of the URLs, so that a slow network still gets through. */
static const int64_t first_patience = 2 * CREEL_SECOND, longest_patience = 16 * CREEL_SECOND;
/* The pause between rounds doubles too. It starts afresh after a connection that lasted `steady_time`. */
static const int64_t first_pause = 50 * CREEL_MILLISECOND, longest_pause = 2 * CREEL_SECOND;
static const int64_t steady_time = 2 * CREEL_SECOND;
/* How long destroy waits for the broker to take the last frames. It has promised to return in two seconds. */
static const int64_t leaving_time = CREEL_SECOND;

void creel_amqp_link_report(const creel_amqp_link *link, const char *what, const char *detail)
{
    const creel_amqp_url *url = &link->settings->urls[link->url_index];
    const bool is_ipv6 = strchr(url->host, ':') != NULL;
    creel_amqp_report(link->reporter, "%s%s%s:%d: %s%s", is_ipv6 ? "[" : "", url->host, is_ipv6 ? "]" : "",
                      url->port, what, detail);
}

/* Callers see the change only after it has been reported, so a failed call's reason is already out. */
static void set_link_state_locked(creel_amqp_link *link, bool is_connected, creel_amqp_refusal refusal)
{
    const bool is_news = is_connected != link->is_connected || refusal.status != CREEL_OK;
    link->is_connected = is_connected;
    link->has_connected = link->has_connected || is_connected;
    link->refusal = refusal;
    if (refusal.status != CREEL_OK && link->role->refuse_locked)
        link->role->refuse_locked(link);
    if (is_news)
        creel_cond_notify_all(link->changed);
}

static void set_link_state(creel_amqp_link *link, bool is_connected, creel_amqp_refusal refusal)
{
    creel_amqp_lock(link->lock);
    set_link_state_locked(link, is_connected, refusal);
    creel_lock_release(link->lock);
}

static void move_to_next_url(creel_amqp_link *link)
{
    creel_amqp_connection_close(&link->connection);
    link->url_index = (link->url_index + 1) % link->settings->url_count;
}

static bool try_url(creel_amqp_link *link, int64_t patience)
{
    const creel_amqp_settings *settings = link->settings;
    const creel_amqp_url *url = &settings->urls[link->url_index];
    creel_amqp_connection *connection = &link->connection;
    if (!creel_amqp_connection_open(connection, url, &settings->options, patience))
        return false;
    char name[64];
    snprintf(name, sizeof name, "creel %s in process %ld", link->role->name, (long)getpid());
    connection->deadline = creel_now() + patience;
    return creel_amqp_log_in(connection, url, settings->options.heartbeat_s, name) &&
           creel_amqp_open_channel(connection) && link->role->begin(link);
}

/* Tries each URL once. If none works and one of them refused, calls are refused. Later rounds of one outage
 * report only a new kind of refusal, so that a broker that stays away does not fill the log. */
static bool try_each_url(creel_amqp_link *link, int64_t patience, bool is_first_round)
{
    const creel_amqp_problem *problem = &link->connection.problem;
    creel_amqp_refusal refusal = {CREEL_OK, 0};
    for (size_t i = 0; i < link->settings->url_count; i++) {
        if (try_url(link, patience))
            return true;
        if (creel_amqp_is_closing(&link->waker)) {
            creel_amqp_connection_close(&link->connection);
            return false;
        }
        const bool is_first_refusal = refusal.status == CREEL_OK && problem->refusal.status != CREEL_OK;
        if (is_first_refusal)
            refusal = problem->refusal;
        if (is_first_round || (is_first_refusal && refusal.status != link->refusal.status))
            creel_amqp_link_report(link, "", problem->text);
        link->is_in_trouble = true;
        move_to_next_url(link);
    }
    set_link_state(link, false, refusal);
    return false;
}

static void leave_broker(creel_amqp_link *link)
{
    creel_amqp_connection *connection = &link->connection;
    if (connection->blocked_by[0] != '\0')
        return;
    connection->is_leaving = true;
    connection->deadline = creel_now() + leaving_time;
    if (link->role->finish)
        link->role->finish(link);
    creel_amqp_log_out(connection);
}

/* Uses the connection until it fails or the handle is closing. */
static void serve_connection(creel_amqp_link *link)
{
    creel_amqp_connection *connection = &link->connection;
    if (link->is_in_trouble)
        creel_amqp_link_report(link, "connected the ", link->role->name);
    link->is_in_trouble = false;
    set_link_state(link, true, (creel_amqp_refusal){CREEL_OK, 0});

    while (!creel_amqp_is_closing(&link->waker) && creel_amqp_exchange(connection, link->role->send(link)))
        link->role->receive(link);

    if (creel_amqp_is_closing(&link->waker)) {
        leave_broker(link);
    } else {
        char what[64];
        snprintf(what, sizeof what, "lost the %s's connection: ", link->role->name);
        creel_amqp_link_report(link, what, connection->problem.text);
        link->is_in_trouble = true;
    }
    creel_amqp_lock(link->lock);
    link->role->forget_locked(link);
    set_link_state_locked(link, false, connection->problem.refusal);
    creel_lock_release(link->lock);
    move_to_next_url(link);
}

/* Sleeps for half to all of `pause`, so that the clients of a restarted broker do not come back together.
 * The clock's last digits are random enough for that. */
static void pause_link(creel_amqp_link *link, int64_t pause)
{
    const int64_t now = creel_now();
    creel_amqp_await(&link->waker, -1, 0, now + pause - now % 997 * (pause / 2000));
}

static void *run_link(void *arg)
{
    creel_amqp_link *link = arg;
    while (link->role->is_needed && !link->role->is_needed(link) && !creel_amqp_is_closing(&link->waker))
        creel_amqp_poll(&link->waker, -1, 0, CREEL_NEVER);

    int64_t patience = first_patience, pause = first_pause;
    while (!creel_amqp_is_closing(&link->waker)) {
        if (try_each_url(link, patience, patience == first_patience)) {
            const int64_t connected_at = creel_now();
            serve_connection(link);
            patience = first_patience;
            if (creel_now() - connected_at >= steady_time)
                pause = first_pause;
        } else {
            patience = creel_earlier(2 * patience, longest_patience);
        }
        pause_link(link, pause);
        pause = creel_earlier(2 * pause, longest_pause);
    }
    return NULL;
}

void creel_amqp_link_init(creel_amqp_link *link, const creel_amqp_role *role, const creel_amqp_shared *shared)
{
    link->role = role;
    link->settings = &shared->settings;
    link->reporter = &shared->reporter;
    link->waker.pipe[0] = link->waker.pipe[1] = -1;
    creel_amqp_connection_init(&link->connection, &shared->mailbox, &link->waker);
}

bool creel_amqp_link_start(creel_amqp_link *link, creel_amqp_problem *problem)
{
    if (creel_lock_create(&link->lock, CREEL_PLAIN) != CREEL_OK ||
        creel_cond_create(&link->changed, link->lock) != CREEL_OK)
        return creel_amqp_out_of_memory(problem);
    creel_mailbox_block_forks(link->connection.transport.mailbox);
    int error = creel_amqp_waker_open(&link->waker);
    creel_mailbox_allow_forks(link->connection.transport.mailbox);
    if (error == 0)
        error = creel_create_masked_thread(&link->thread, NULL, run_link, link, NULL);
    link->has_thread = error == 0;
    return error == 0 || creel_amqp_refuse(problem, CREEL_SYSTEM, error, "cannot start the %s's thread: %s",
                                           link->role->name, creel_amqp_errno_text(error));
}

void creel_amqp_link_stop(creel_amqp_link *link)
{
    if (link->has_thread)
        creel_amqp_wake_to_close(&link->waker);
}

void creel_amqp_link_finish(creel_amqp_link *link)
{
    if (link->has_thread)
        pthread_join(link->thread, NULL);
    creel_mailbox_block_forks(link->connection.transport.mailbox);
    creel_amqp_link_close_descriptors(link);
    creel_mailbox_allow_forks(link->connection.transport.mailbox);
    creel_cond_destroy(link->changed);
    creel_lock_destroy(link->lock);
}

void creel_amqp_link_close_descriptors(creel_amqp_link *link)
{
    creel_amqp_waker_close(&link->waker);
    if (link->connection.transport.fd >= 0)
        close(link->connection.transport.fd);
    link->connection.transport.fd = -1;
}

static void release_link_lock(void *link)
{
    creel_lock_release(((creel_amqp_link *)link)->lock);
}

creel_status creel_amqp_link_wait_locked(creel_amqp_link *link, bool (*ready)(void *link), int64_t deadline)
{
    volatile creel_status status;
    pthread_cleanup_push(release_link_lock, link);
    status = creel_cond_wait_for(link->changed, ready, link, creel_until(deadline));
    pthread_cleanup_pop(false);
    return status;
}

static bool has_connected_or_refused(void *arg)
{
    const creel_amqp_link *link = arg;
    return link->has_connected || link->refusal.status != CREEL_OK;
}

creel_amqp_refusal creel_amqp_link_await_connection(creel_amqp_link *link, int64_t deadline)
{
    creel_amqp_lock(link->lock);
    creel_amqp_refusal outcome = {creel_amqp_link_wait_locked(link, has_connected_or_refused, deadline), 0};
    if (outcome.status == CREEL_OK && !link->has_connected)
        outcome = link->refusal;
    creel_lock_release(link->lock);
    return outcome;
}
