/* Diagnostics, and the exit status for each. */
#include "tool.h"

#include <errno.h>
#include <stdarg.h>

enum { LONGEST_TEXT = 4096, LONGEST_ESCAPE = 4 };

/* Whether this byte is, or is part of, one of ASCII's control characters or one of UTF-8's U+0080 to U+009F.
 */
static bool is_control(const unsigned char *text, size_t at)
{
    const size_t lead = at > 0 && text[at - 1] == 0xC2 ? at - 1 : at;
    return text[at] < ' ' || text[at] == 0x7F || (text[lead] == 0xC2 && (text[lead + 1] & 0xE0) == 0x80);
}

exit_status complain(exit_status status, const char *format, ...)
{
    char text[LONGEST_TEXT], escaped[LONGEST_TEXT * LONGEST_ESCAPE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = 0;
    for (size_t i = 0; bytes[i]; i++)
        length += (size_t)snprintf(escaped + length, LONGEST_ESCAPE + 1,
                                   is_control(bytes, i) ? "\\x%02x" : "%c", bytes[i]);
    fprintf(stderr, "creel-mailbox: %.*s\n", (int)length, escaped);
    return status;
}

static exit_status explain_damage(const char *name)
{
    if (errno == EILSEQ)
        return complain(EXIT_NOT_A_MAILBOX, "%s: not a mailbox", name);
    if (errno == ERANGE)
        return complain(EXIT_CUT_SHORT, "%s: the file has been cut short", name);
    return complain(EXIT_DAMAGED, "%s: the mailbox is damaged", name);
}

static const char *system_cause(void)
{
    if (errno == ELOOP)
        return "a symbolic link, which is not followed";
    return errno == ENODEV ? "not a regular file" : strerror(errno);
}

exit_status explain(const char *name, creel_status status)
{
    switch (status) {
    case CREEL_OK:
        return EXIT_OK;
    case CREEL_EMPTY:
        return complain(EXIT_TIMEOUT, "%s: no message came in time", name);
    case CREEL_FULL:
        return complain(EXIT_TIMEOUT, "%s: the mailbox is full", name);
    case CREEL_TIMEOUT:
        return complain(EXIT_TIMEOUT, "%s: timed out", name);
    case CREEL_CLOSED:
        return complain(EXIT_SEALED, "%s: the mailbox is sealed", name);
    case CREEL_NOT_FOUND:
        return complain(EXIT_NOT_FOUND, "%s: no such mailbox or folder", name);
    case CREEL_EXISTS:
        return complain(EXIT_EXISTS, "%s: it exists already", name);
    case CREEL_TOO_BIG:
        return complain(EXIT_TOO_BIG, "%s: a message or an option is past its limit; see creel_mailbox(3)",
                        name);
    case CREEL_DAMAGED:
        return explain_damage(name);
    case CREEL_UNSUPPORTED:
        return complain(EXIT_UNSUPPORTED,
                        "%s: its format is later than this release's, or this system has no mailboxes", name);
    case CREEL_UNCONFIRMED:
        return complain(EXIT_UNCONFIRMED, "%s: %s", name, creel_strerror(status));
    case CREEL_INVALID:
        return complain(EXIT_USAGE, "%s: %s", name, creel_strerror(status));
    case CREEL_SYSTEM:
        return complain(EXIT_SYSTEM, "%s: %s", name, system_cause());
    default:
        return complain(EXIT_SYSTEM, "%s: %s", name, creel_strerror(status));
    }
}

exit_status flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_OK;
    return complain(EXIT_SYSTEM, "standard output: %s", strerror(errno));
}
