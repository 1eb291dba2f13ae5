/* The parts of the work command. */
#ifndef TOOLS_WORK_H
#define TOOLS_WORK_H

#include "tool.h"

#include <limits.h>

/* watchdog.c: ends whatever a command has started, if the worker dies first. */

/* Call it before any thread exists or any mailbox is open. */
exit_status start_watchdog(void);
void stop_watchdog(void);
/* Begins a run of the command. Returns its label, NAME=VALUE, which is to be in the run's environment and to
 * name its input. */
char *begin_run(void);
/* Kills the run's remaining processes. */
void kill_run(void);
/* What the run has left behind is no longer watched. */
void end_run(void);

/* child.c: runs the command on one message, and says whose fault a failure is. */

enum { VARIABLE_SIZE = 64 };

typedef struct runner {
    char **words;       /* "sh", the program's path, and its arguments: a script without #! needs all three */
    char **environment; /* the run's label, `id`, `deliveries`, and then this process's own */
    const char *name;   /* the program, as it was given */
    char path[PATH_MAX]; /* and as it was found */
    char id[VARIABLE_SIZE], deliveries[VARIABLE_SIZE];
} runner;

typedef enum verdict {
    JOB_DONE,
    JOB_FAILED,
    JOB_UNTRIED /* it had no fair try, and the worker must end */
} verdict;

exit_status prepare_runner(runner *run, char **words);
void free_runner(runner *run);
/* A failure to run comes with JOB_UNTRIED. */
exit_status run_command(runner *run, const delivery *job, verdict *result);

/* retries.c: the retries that this worker has scheduled, and has not yet met again. */

struct retry {
    uint64_t key; /* the job's id, or a hash of its body */
    int64_t due;
};

typedef struct retries {
    struct retry *pending;
    size_t count, room;
} retries;

/* The pause after a failure of this delivery. */
int64_t pause_after(uint64_t deliveries, int64_t first_pause);
bool add_retry(retries *all, const delivery *job, int64_t due);
/* Returns whether the job was among them. */
bool remove_retry(retries *all, const delivery *job);
/* Forgets those that were due at or before `time`, and returns how many. */
size_t forget_retries(retries *all, int64_t time);
/* INT64_MAX and 0, if there are none. */
int64_t first_due(const retries *all);
int64_t last_due(const retries *all);

/* dead.c: the mailbox in which jobs are set aside. */

typedef struct dead_mailbox {
    mailbox box;
    char *default_name;
    int64_t next_try; /* after a failure, it is left alone until then */
    uint64_t waiting; /* when the counting of arrivals started */
} dead_mailbox;

exit_status name_dead_mailbox(dead_mailbox *dead, const mailbox *source);
/* Returns whether the job is now in it for good. If not, it has said why. */
bool put_in_dead_mailbox(dead_mailbox *dead, const mailbox *source, const delivery *job);
/* For a back end that sets jobs aside by itself: how many have come since the start, or -1 for unknown. */
void start_counting_arrivals(dead_mailbox *dead);
int64_t count_arrivals(dead_mailbox *dead);
void free_dead_mailbox(dead_mailbox *dead);

/* access.c */

/* Opens the caller's new file `to` to those who may use `from`, and to nobody else. It sets errno. */
bool copy_access(int from, int to);
/* Whether anyone but its owner may read `file`, who is not known to be allowed to read `model`. */
bool has_other_readers(int file, int model);

#endif
