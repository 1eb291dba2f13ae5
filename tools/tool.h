/* What the parts of creel-mailbox(1) share. It uses only the library's public interface, and keeps four
 * rules:
 *
 * - A message is done only when its work is known to be done.
 * - Only a job's own failure counts against it.
 * - An exit status of 0 means that all went well, on a file and on a broker alike.
 * - A secret goes only where it was meant to. */
#ifndef TOOLS_TOOL_H
#define TOOLS_TOOL_H

#include <creel/event.h>
#include <creel/mailbox.h>
#include <stdatomic.h>

/* These numbers are part of the tool's interface. */
typedef enum exit_status {
    EXIT_OK = 0,
    EXIT_SYSTEM = 1,
    EXIT_USAGE = 2,
    EXIT_TIMEOUT = 3,
    EXIT_SEALED = 4,
    EXIT_NOT_FOUND = 5,
    EXIT_EXISTS = 6,
    EXIT_TOO_BIG = 7,
    EXIT_DAMAGED = 8,
    EXIT_NOT_A_MAILBOX = 9,
    EXIT_CUT_SHORT = 10,
    EXIT_UNSUPPORTED = 11,
    EXIT_UNCONFIRMED = 12,
    EXIT_FRAMING = 13,
    EXIT_SET_ASIDE = 14,
    EXIT_NOT_SET_ASIDE = 15,
    EXIT_CANNOT_RUN = 127
} exit_status;

/* A shell reports a child that a signal ended as this plus the signal's number. */
enum { SIGNALLED = 128 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* One bit for each command, so that an option or a back end can list those that it applies to. */
typedef enum command_bit {
    CREATE = 1 << 0,
    PUT = 1 << 1,
    GET = 1 << 2,
    WORK = 1 << 3,
    MOVE = 1 << 4,
    STATS = 1 << 5,
    LIST = 1 << 6,
    SEAL = 1 << 7,
    JOIN = 1 << 8,
    CHECK = 1 << 9,
    RESIZE = 1 << 10,
    SALVAGE = 1 << 11,
    ANY_COMMAND = (1 << 12) - 1
} command_bit;

/* How messages are told apart on standard input or output. */
typedef enum framing { FRAME_LINES, FRAME_NUL, FRAME_WHOLE } framing;

typedef struct settings settings;
typedef struct mailbox mailbox;

/* What a file or a broker supports. The commands ask this, and never which of the two they have. */
typedef struct back_end {
    const char *noun;
    unsigned commands;
    exit_status (*open)(mailbox *box, creel_open_mode mode);
    int64_t shortest_wait; /* nothing goes in or comes out in less time */
    size_t max_message;    /* 0: the stats tell */
    bool counts_messages;  /* messages have ids, and the stats are exact */
    bool sets_aside;       /* it keeps a limit on deliveries, and a dead mailbox, by itself */
    bool confirms_later;   /* a done is not known to have arrived before creel_mailbox_sync */
} back_end;

extern const back_end file_back_end, broker_back_end;

/* A mailbox that is named and may be open. */
struct mailbox {
    const char *name;
    const back_end *kind;
    const settings *given;
    creel_mailbox *handle;         /* NULL unless it is open */
    int fd;                        /* the pinned file, which tells who owns it and may read it; or -1 */
    uint64_t lost_dones;           /* messages that were handled here, but will come again */
    atomic_bool was_held_too_long; /* a broker has taken a message back for that reason */
};

typedef struct command {
    const char *name;
    command_bit bit;
    enum { OPENS_NOTHING, OPENS_TO_READ, OPENS_TO_WRITE } opens;
    exit_status (*run)(mailbox *box);
} command;

struct settings {
    const command *command;
    const char *name, *to; /* the mailbox, and the second one of move and salvage */
    const back_end *kind, *kind_of_to;
    char **operands; /* put's messages or work's command, up to a NULL */

    creel_mailbox_options file;
    creel_timeout timeout; /* CREEL_FOREVER unless it was given */
    framing framing;
    uint64_t count; /* 0: no limit */
    unsigned max_deliveries;
    int64_t backoff;
    const char *dead;
    bool exist_ok, discards_damaged, trusts_any_owner;

    const char *url, *url_file, *ca_file, *cert_file, *key_file;
    size_t prefetch;
};

static inline mailbox mailbox_named(const char *name, const back_end *kind, const settings *given)
{
    return (mailbox){.name = name, .kind = kind, .given = given, .fd = -1};
}

/* The timeout that was given, or the shortest that can work on this mailbox. */
static inline creel_timeout timeout_for(const mailbox *box)
{
    const creel_timeout timeout = box->given->timeout;
    return timeout.ns < box->kind->shortest_wait ? creel_ns(box->kind->shortest_wait) : timeout;
}

/* options.c. It exits after --help, --version or a mistake. `commands` ends with a NULL name. */
void parse_arguments(settings *given, int argc, char **argv, const command *commands);

/* help.c */
void print_help(void);

/* report.c */

/* Prints one line on standard error, escaped and without any URL's password. Returns `status`. */
__attribute__((format(printf, 2, 3))) exit_status complain(exit_status status, const char *format, ...);
/* Says what a call on the mailbox `name` gave, unless that is CREEL_OK or a stop. It reads errno. */
exit_status explain(const char *name, creel_status status);
/* Prints the characters that start in the first `limit` bytes. Only printable UTF-8 is left as it is. */
void print_escaped(FILE *out, creel_key text, size_t limit);
/* EXIT_OK, or EXIT_SYSTEM if standard output could not be written. */
exit_status flush_output(void);

/* file.c */

/* The folder that holds `path`, for the caller to free, or NULL. */
char *folder_of(const char *path);
/* Sets `box->fd`, and fails if a stranger could have planted the file. */
exit_status pin_file(mailbox *box);
/* Fails unless the name still leads to the pinned file. */
exit_status check_pin(const mailbox *box);
bool is_file_at(int fd, const char *path);
void close_mailbox(mailbox *box);

/* signals.c */

/* Call this first. It lets signals end a container's first process as they end any other. */
void take_default_signals(void);
/* From now on, a signal sets the calling thread's stop event, and a second one makes the stop urgent. Call it
 * before any other thread exists. */
exit_status stop_on_signals(void);
bool is_stop_urgent(void);
/* Returns whether a stop has been requested by then. */
bool await_stop(creel_timeout timeout);
/* Polls readable once a stop has been requested. */
int stop_descriptor(void);
/* Waits for SIGCHLD, which an urgent stop sends too. */
void await_child_signal(void);
/* For a child between fork and exec. */
void restore_signal_mask(void);
/* If a signal has asked for a stop, ends the process by that signal. */
void die_if_signalled(void);

/* receive.c */

typedef struct delivery {
    char *bytes; /* with a byte to spare after `room`; reused for each message, and freed by the caller */
    size_t room;
    creel_receipt receipt;
} delivery;

static inline creel_key body_of(const delivery *taken)
{
    return creel_bytes(taken->bytes, (size_t)taken->receipt.size);
}

/* Gets the next sound message, making room for it. */
creel_status receive(mailbox *box, delivery *next, creel_timeout timeout);
/* What it means that `receive` gave no message. */
exit_status end_of_messages(const mailbox *box, const delivery *last, creel_status status);
/* Says what a done or a give-back gave. A receipt that went stale in an outage is no reason to stop. */
exit_status explain_settling(mailbox *box, creel_status status);
exit_status report_done(mailbox *box, const delivery *taken);
/* Returns a message that was not tried, at no cost to it. */
exit_status put_back(mailbox *box, const delivery *taken);
/* EXIT_OK if every message that was reported done is known to be. */
exit_status confirm_dones(mailbox *box);

/* Where `drain` sends messages. */
enum { LONGEST_BATCH = 64 };
typedef struct sink {
    /* Sets `*safe` to how many of the first messages have arrived for good: all, unless it fails, stops, or
     * wants the next by itself. */
    exit_status (*take)(void *ctx, delivery *batch, size_t count, size_t *safe);
    void *ctx;
    size_t batch; /* how many it wants at a time */
} sink;

/* Passes messages on until `*left` is 0, a stop is requested, or no more come. Each is done only once the
 * sink has it. */
exit_status drain(mailbox *box, const sink *to, uint64_t *left, creel_timeout timeout);

/* put.c. As creel_mailbox_put_many, but `*safe` counts only messages that others can be sure to find. */
creel_status put_for_good(const mailbox *box, const creel_key *messages, size_t count, size_t *safe,
                          creel_timeout timeout);

/* The commands. */
exit_status run_put(mailbox *box);
exit_status run_get(mailbox *box);
exit_status run_work(mailbox *box);
exit_status run_move(mailbox *from);
exit_status run_stats(mailbox *box);
exit_status run_list(mailbox *box);
exit_status run_join(mailbox *box);
exit_status run_check(mailbox *box);
exit_status run_create(mailbox *box);
exit_status run_seal(mailbox *box);
exit_status run_resize(mailbox *box);
exit_status run_salvage(mailbox *from);

#endif
