/* A chat server's sessions, with no lock of its own. A tree keeps them in order of name, each has a timer
 * that every message moves, a watch broadcasts what happens, and a group holds the server's tasks.
 *
 * Whoever takes a session's timer out of the queue ends that session, so a logout and a timeout cannot both.
 */
#include "support.h"

#include <creel.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "sessions [-i IDLE-MILLISECONDS]\n"
    "Reads the commands 'login NAME', 'say NAME TEXT', 'logout NAME' and 'who [PREFIX]'.\n"
    "A session ends once it has been silent for 5000 ms, or as long as -i says.";

enum { LONGEST_COMMAND = 200 };
typedef struct line {
    char text[LONGEST_COMMAND + 32];
} line;

static struct {
    int64_t idle_ns;
    creel_tree *sessions; /* from a name to its timer's tag */
    creel_queue *timers;  /* of names */
    creel_watch *news;
} server;

/* A set would drop a message that is the same as the one before. */
static void announce(const char *name, const char *verb, const char *rest)
{
    line news = {0};
    snprintf(news.text, sizeof news.text, "%s%s%s", name, verb, rest);
    check(creel_watch_publish(server.news, &news));
}

static creel_status print_news(void *result, void *subscription)
{
    (void)result;
    line news;
    creel_status status;
    while ((status = creel_subscription_next(subscription, NULL, &news, NULL, CREEL_FOREVER)) == CREEL_OK) {
        print_escaped(stdout, news.text);
        if (putchar('\n') == EOF || fflush(stdout) != 0)
            return CREEL_SYSTEM;
    }
    return status == CREEL_CLOSED ? CREEL_OK : status;
}

static creel_status end_idle_sessions(void *result, void *ctx)
{
    (void)result, (void)ctx;
    line name;
    creel_status status;
    while ((status = creel_queue_get(server.timers, &name, CREEL_FOREVER)) == CREEL_OK) {
        check(creel_tree_pop(server.sessions, creel_str(name.text), NULL));
        announce(name.text, " timed out", "");
    }
    creel_watch_close(server.news);
    return status == CREEL_CLOSED ? CREEL_OK : status;
}

/* The timer cannot fall due before the session is in the tree. */
static const char *log_in(const char *name)
{
    line item = {0};
    creel_tag timer;
    snprintf(item.text, sizeof item.text, "%s", name);
    check(creel_queue_put_tagged(server.timers, &item, INT64_MAX, &timer, CREEL_FOREVER));
    const creel_status status = creel_tree_add(server.sessions, creel_str(name), &timer);
    if (status == CREEL_EXISTS) {
        check(creel_queue_withdraw(server.timers, timer, NULL));
        return "is logged in already";
    }
    check(status);
    announce(name, " logged in", "");
    check(creel_queue_move(server.timers, timer, creel_now() + server.idle_ns));
    return NULL;
}

/* A tag of zeros names no timer. Nor does that of a session that has just timed out. */
static creel_tag timer_of(const char *name)
{
    creel_tag timer = {0};
    creel_tree_get(server.sessions, creel_str(name), &timer);
    return timer;
}

static const char *say(const char *name, const char *text)
{
    if (creel_queue_move(server.timers, timer_of(name), creel_now() + server.idle_ns) != CREEL_OK)
        return "is not logged in";
    announce(name, ": ", text);
    return NULL;
}

static const char *log_out(const char *name)
{
    if (creel_queue_withdraw(server.timers, timer_of(name), NULL) != CREEL_OK)
        return "is not logged in";
    check(creel_tree_pop(server.sessions, creel_str(name), NULL));
    announce(name, " logged out", "");
    return NULL;
}

static void list_sessions(const char *prefix)
{
    creel_snapshot *found;
    check(creel_tree_snapshot(server.sessions, &(creel_range){.prefix = creel_str(prefix)}, &found));
    for (size_t i = 0; i < found->count; i++)
        announce(found->keys[i].data, " is here", "");
    creel_snapshot_destroy(found);
}

/* Ends the first word of `*text`, and moves on to the next. */
static const char *take_word(char **text)
{
    char *word = *text + strspn(*text, " \t"), *end = word + strcspn(word, " \t");
    *text = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

static bool obey(char *text)
{
    const char *verb = take_word(&text), *name = take_word(&text), *problem = NULL;
    if (strcmp(verb, "who") == 0)
        list_sessions(name);
    else if (*name && strcmp(verb, "login") == 0)
        problem = log_in(name);
    else if (*name && strcmp(verb, "say") == 0)
        problem = say(name, text);
    else if (*name && strcmp(verb, "logout") == 0)
        problem = log_out(name);
    else if (*verb)
        name = verb, problem = "is no command, or needs a name";
    if (problem)
        complain(name, problem);
    return !problem;
}

static bool obey_input(void)
{
    bool is_well = true;
    char *text = NULL;
    size_t room = 0;
    for (ssize_t got, lines = 0; (got = getline(&text, &room, stdin)) > 0; lines++) {
        size_t size = (size_t)got;
        if (lines == 0 && !accept_text("standard input", text, &size)) {
            is_well = false;
            break;
        }
        while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r'))
            size--;
        text[size] = '\0';
        const bool is_sound = size <= LONGEST_COMMAND && strcspn(text, "\r") == size;
        if (!is_sound)
            complain("standard input", "a line has over 200 bytes, or holds a NUL or carriage return");
        is_well &= is_sound && obey(text);
    }
    free(text);
    return close_input(stdin, "standard input") && is_well;
}

int main(int argc, char **argv)
{
    server.idle_ns = 5 * CREEL_SECOND;
    for (int option; (option = getopt(argc, argv, "hi:")) != -1 || optind < argc;) {
        if (option != 'i')
            usage(option, help);
        server.idle_ns = (int64_t)parse_number("-i", optarg, 1, INT32_MAX) * CREEL_MILLISECOND;
    }
    const creel_type lines = {.size = sizeof(line)}, tags = {.size = sizeof(creel_tag)};
    creel_subscription *subscription;
    creel_pool *pool;
    creel_group *tasks;
    check(creel_tree_create(&server.sessions, &tags, &(creel_tree_options){.order = CREEL_BY_BYTES}));
    check(creel_queue_create(&server.timers, &lines, &(creel_queue_options){.order = CREEL_DELAYED}));
    check(creel_watch_create(&server.news, &lines, &(line){0}));
    check(creel_watch_subscribe(server.news, 0, NULL, &subscription));
    check(creel_pool_create(&pool, &(creel_pool_options){.threads = 2}));
    check(creel_group_create(&tasks, pool));
    check(creel_group_submit(tasks, &(creel_task){.run = end_idle_sessions}, NULL, CREEL_FOREVER));
    check(creel_group_submit(tasks, &(creel_task){.run = print_news, .ctx = subscription}, NULL,
                             CREEL_FOREVER));

    /* The sessions that are left at the end of the input time out, and then both tasks end. */
    const bool is_well = obey_input();
    check(creel_queue_close(server.timers));
    check(creel_group_wait(tasks, CREEL_FOREVER));

    creel_group_destroy(tasks);
    creel_pool_destroy(pool);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(server.news);
    creel_queue_destroy(server.timers);
    creel_tree_destroy(server.sessions);
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
