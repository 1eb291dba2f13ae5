/* What the parts of creel-mailbox(1) share. It uses only the library's public interface. */
#ifndef TOOLS_TOOL_H
#define TOOLS_TOOL_H

#include <creel/mailbox.h>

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
    EXIT_CANNOT_RUN = 127
} exit_status;

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* How messages are told apart on standard input or output. */
typedef enum framing { FRAME_LINES, FRAME_NUL, FRAME_WHOLE } framing;

typedef struct settings {
    const struct command *command;
    const char *name; /* the file, or the broker's queue */
    char **operands;  /* those after the name, up to a NULL */

    creel_mailbox_options file;
    creel_timeout timeout;
    framing framing;
    uint64_t count; /* 0: no limit */
    unsigned max_deliveries;
    const char *dead;
    bool discards_damaged;

    bool uses_broker;
    const char *url, *url_file, *ca_file, *cert_file, *key_file;
} settings;

/* One bit for each command, so that an option can list those that it applies to. */
typedef enum command_bit {
    CREATE = 1,
    PUT = 2,
    GET = 4,
    WORK = 8,
    STATS = 16,
    SEAL = 32,
    JOIN = 64,
    CHECK = 128
} command_bit;

typedef struct command {
    const char *name;
    command_bit bit;
    exit_status (*run)(creel_mailbox *mailbox, const settings *given);
} command;

/* options.c. It exits after --help, --version or a mistake. `commands` ends with a NULL name. */
settings parse_arguments(int argc, char **argv, const command *commands);

/* report.c. Each prints one line on standard error, with control characters escaped. */
__attribute__((format(printf, 2, 3))) exit_status complain(exit_status status, const char *format, ...);
/* Says what a call on the mailbox `name` gave, unless that is CREEL_OK. It reads errno. */
exit_status explain(const char *name, creel_status status);
/* EXIT_OK, or EXIT_SYSTEM if standard output could not be written. */
exit_status flush_output(void);

/* broker.c */
exit_status open_on_broker(const settings *given, creel_mailbox **mailbox);

/* receive.c */
typedef struct delivery {
    char *bytes; /* reused for each message, and freed by the caller */
    size_t room;
    creel_receipt receipt;
} delivery;

/* Gets the next sound message, making room for it. */
creel_status receive(creel_mailbox *mailbox, const settings *given, delivery *next);
/* What it means that `receive` gave no message. */
exit_status end_of_messages(const settings *given, const delivery *last, creel_status status);
/* Reports done, or gives back. */
exit_status settle(creel_mailbox *mailbox, const settings *given, const delivery *taken, bool is_done);
bool write_all(int fd, const char *bytes, size_t size);

exit_status run_put(creel_mailbox *mailbox, const settings *given);
exit_status run_get(creel_mailbox *mailbox, const settings *given);
exit_status run_work(creel_mailbox *mailbox, const settings *given);
/* If a signal has asked `work` to stop, ends the process by that signal. */
void die_if_signalled(void);

#endif
