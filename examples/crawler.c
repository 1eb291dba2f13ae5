/* Crawls directories as one would a web site. Workers both take and add work, a set remembers where they have
 * been, a limiter paces them, and failures come back later through the same delayed queue. Ctrl-C sets a
 * stop event, which ends every wait. */
#include "support.h"

#include <creel.h>
#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char help[] = "crawler [--threads N] [--rate N] [--retries N] DIRECTORY...\n"
                           "Prints the size and path of each file below the directories, following links.\n"
                           "  --threads N  workers (default 4)\n"
                           "  --rate N     directories a second (default 10000)\n"
                           "  --retries N  for each directory, at doubling intervals (default 3)";

enum { FIRST_RETRY_MS = 50, MAX_RETRIES = 20 };

struct visit {
    char *path;
    size_t failures;
};

static void drop_visit(struct visit *visit)
{
    free(visit->path);
}

CREEL_DEFINE_QUEUE_WITH(visit_queue, struct visit, NULL, drop_visit, NULL);

struct crawl {
    visit_queue *visits;
    creel_dict *seen;
    creel_limiter *limiter;
    creel_counter *tally;
    creel_lock *output;
    size_t retries;
};

static void schedule(const struct crawl *crawl, const char *path, size_t failures)
{
    struct visit visit = {check_memory(strdup(path)), failures};
    const int64_t delay = failures ? (int64_t)FIRST_RETRY_MS << (failures - 1) : 0;
    check(visit_queue_put_delayed(crawl->visits, visit, creel_ms(delay), CREEL_FOREVER));
}

static void count(const struct crawl *crawl, const char *what)
{
    check(creel_counter_add(crawl->tally, creel_str(what), 1));
}

static void give_up(const struct crawl *crawl, const char *path, int error)
{
    complain(path, strerror(error));
    count(crawl, "errors");
}

/* Links can lead to a directory by many paths, or in a circle. Of all the adds of a key, one succeeds. */
static bool is_first_visit(const struct crawl *crawl, const struct stat *directory)
{
    const uint64_t identity[] = {directory->st_dev, directory->st_ino};
    const creel_status status = creel_dict_add(crawl->seen, creel_bytes(identity, sizeof identity), NULL);
    if (status != CREEL_EXISTS)
        check(status);
    return status == CREEL_OK;
}

static void print_file(const struct crawl *crawl, const char *path, const struct stat *file)
{
    check(creel_lock_acquire(crawl->output, CREEL_FOREVER));
    printf("%jd\t", (intmax_t)file->st_size);
    print_escaped(stdout, path);
    putchar('\n');
    check(creel_lock_release(crawl->output));
    count(crawl, "files");
}

static void examine(const struct crawl *crawl, const char *parent, const char *name)
{
    char *path;
    if (asprintf(&path, "%s%s%s", parent, parent[strlen(parent) - 1] == '/' ? "" : "/", name) < 0)
        die(CREEL_NO_MEMORY);
    struct stat info;
    if (stat(path, &info) != 0)
        give_up(crawl, path, errno);
    else if (S_ISDIR(info.st_mode))
        schedule(crawl, path, 0);
    else if (S_ISREG(info.st_mode))
        print_file(crawl, path, &info);
    free(path);
}

static void list(const struct crawl *crawl, const char *path, DIR *directory)
{
    count(crawl, "directories");
    while (!creel_stop_requested()) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            if (errno != 0)
                give_up(crawl, path, errno);
            return;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            examine(crawl, path, entry->d_name);
    }
}

static void attempt(const struct crawl *crawl, struct visit visit)
{
    DIR *directory = opendir(visit.path);
    struct stat info;
    if (directory && fstat(dirfd(directory), &info) == 0) {
        if (is_first_visit(crawl, &info))
            list(crawl, visit.path, directory);
    } else if (errno != ENOTDIR && visit.failures < crawl->retries) {
        complain(visit.path, "cannot be opened; will try again");
        schedule(crawl, visit.path, visit.failures + 1);
    } else {
        give_up(crawl, visit.path, errno);
    }
    if (directory)
        closedir(directory);
}

/* A visit adds its children before it is done, so join cannot return while any work remains. A get that need
 * not wait succeeds even after a stop, so the loop also asks. */
static creel_status work(void *result, void *ctx)
{
    (void)result;
    const struct crawl *crawl = ctx;
    struct visit visit;
    while (!creel_stop_requested() && visit_queue_get(crawl->visits, &visit, CREEL_FOREVER) == CREEL_OK) {
        if (creel_limiter_acquire(crawl->limiter, 1, CREEL_FOREVER) == CREEL_OK)
            attempt(crawl, visit);
        drop_visit(&visit);
        check(visit_queue_task_done(crawl->visits, 1));
    }
    return CREEL_CANCELLED;
}

/* Returns false if a signal cut the crawl short. */
static bool run(struct crawl *crawl, size_t threads)
{
    catch_interrupts();
    creel_pool *pool;
    check(creel_pool_create(&pool, &(creel_pool_options){.threads = threads}));
    for (size_t i = 0; i < threads; i++)
        check(creel_pool_submit(pool, &(creel_task){.run = work, .ctx = crawl}, NULL, CREEL_NOWAIT));

    const creel_status status = visit_queue_join(crawl->visits, CREEL_FOREVER);

    /* Whether the crawl finished or was interrupted, this sets the stop event of each worker's task. */
    check(creel_pool_cancel(pool));
    creel_pool_destroy(pool);
    ignore_interrupts();
    return status == CREEL_OK;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"threads", required_argument, NULL, 'n'},
                                            {"rate", required_argument, NULL, 'r'},
                                            {"retries", required_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct crawl crawl = {.retries = 3};
    size_t threads = 4;
    size_t rate = 10000;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'n')
            threads = parse_number("--threads", optarg, 1, MAX_THREADS);
        else if (option == 'r')
            rate = parse_number("--rate", optarg, 1, 10000000);
        else if (option == 'a')
            crawl.retries = parse_number("--retries", optarg, 0, MAX_RETRIES);
        else
            usage(option, help);
    }
    if (optind == argc)
        usage('?', help);

    /* The queue has no bound: workers that all waited for room would leave nobody to make any. */
    check(visit_queue_create(&crawl.visits, &(creel_queue_options){.order = CREEL_DELAYED}));
    check(creel_dict_create(&crawl.seen, &(creel_type){.size = 0}));
    check(creel_limiter_create(&crawl.limiter, rate, creel_ms(1000), threads));
    check(creel_counter_create(&crawl.tally));
    check(creel_lock_create(&crawl.output, CREEL_PLAIN));
    for (int i = optind; i < argc; i++)
        schedule(&crawl, argv[i], 0);

    const bool finished = run(&crawl, threads);
    const int64_t errors = creel_counter_get(crawl.tally, creel_str("errors"));
    fprintf(stderr, "%s: directories %" PRId64 ", files %" PRId64 ", errors %" PRId64 "\n",
            finished ? "finished" : "interrupted", creel_counter_get(crawl.tally, creel_str("directories")),
            creel_counter_get(crawl.tally, creel_str("files")), errors);

    visit_queue_destroy(crawl.visits);
    creel_dict_destroy(crawl.seen);
    creel_limiter_destroy(crawl.limiter);
    creel_counter_destroy(crawl.tally);
    creel_lock_destroy(crawl.output);
    check_output();
    if (!finished)
        return EXIT_INTERRUPTED;
    return errors ? EXIT_FAILURE : EXIT_SUCCESS;
}
