/* Diagnostics, and the exit status for each. */
#include "tool.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>

enum { LONGEST_TEXT = 4096 };

/* Controls, the marks that reorder or break a line, surrogates, and the byte order mark. */
static bool is_hidden(uint32_t code)
{
    return code < 0xA0 || code == 0x61C || code == 0x200E || code == 0x200F ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ||
           (code >= 0xD800 && code <= 0xDFFF) || code == 0xFEFF || code > 0x10FFFF;
}

/* The length of the printable UTF-8 character that starts here, or 0. */
static size_t printable_length(const unsigned char *text, size_t size)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*text < 0xC0 || *text >= 0xF8)
        return *text >= ' ' && *text < 0x7F && *text != '\\';
    const size_t length = 2U + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if (i == size || (text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    return code < lowest[length] || is_hidden(code) ? 0 : length;
}

void print_escaped(FILE *out, creel_key text, size_t limit)
{
    const unsigned char *bytes = text.data;
    for (size_t at = 0; at < text.size && at < limit;) {
        const size_t length = printable_length(bytes + at, text.size - at);
        if (length > 0)
            fwrite(bytes + at, 1, length, out);
        else
            fprintf(out, "\\x%02x", bytes[at]);
        at += length > 0 ? length : 1;
    }
}

/* A URL can be typed in the place of any name, and a password can hold any character. So all is left out from
 * the first scheme to the end of the word with the last @. */
static void print_without_urls(FILE *out, const char *text, bool is_cut_short)
{
    const char *start = strstr(text, "://");
    const char *end = start ? strrchr(start, is_cut_short ? '\0' : '@') : NULL;
    if (end) {
        while (start > text && isalpha((unsigned char)start[-1]))
            start--;
        print_escaped(out, creel_bytes(text, (size_t)(start - text)), SIZE_MAX);
        fputs("(a URL)", out);
        text = end + strcspn(end, " '");
    }
    print_escaped(out, creel_str(text), SIZE_MAX);
}

exit_status complain(exit_status status, const char *format, ...)
{
    const int error = errno;
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    flockfile(stderr); /* a broker's threads report too */
    fputs("creel-mailbox: ", stderr);
    print_without_urls(stderr, text, length >= LONGEST_TEXT);
    fputc('\n', stderr);
    funlockfile(stderr);
    errno = error;
    return status;
}

static exit_status explain_damage(const char *name)
{
    static const char advice[] = "'creel-mailbox salvage' can copy its intact messages to a new file";
    if (errno == EILSEQ)
        return complain(EXIT_NOT_A_MAILBOX, "%s: not a mailbox; if it was one, %s", name, advice);
    if (errno == ERANGE)
        return complain(EXIT_CUT_SHORT, "%s: the file has been cut short; %s", name, advice);
    return complain(EXIT_DAMAGED, "%s: the mailbox is damaged; %s", name, advice);
}

static const char *unsupported_cause(void)
{
    switch (errno) {
    case EPROTONOSUPPORT:
        return "its format is later than this release's";
    case EREMOTE:
        return "its file system cannot be trusted with locks and mappings; use a local one, or a broker";
    case ENOSYS:
        return "this system has no mailbox files";
    default:
        return creel_strerror(CREEL_UNSUPPORTED);
    }
}

static const char *system_cause(void)
{
    switch (errno) {
    case ELOOP:
        return "a symbolic link, which is not followed";
    case ENODEV:
        return "not a regular file";
    case ESTALE:
        return "the file has been deleted or replaced";
    case EBUSY:
        return "it is in use by release 1.1, whose processes must end before its format can be upgraded; or "
               "by a process that is upgrading or resizing it";
    default:
        return strerror(errno);
    }
}

exit_status explain(const char *name, creel_status status)
{
    switch (status) {
    case CREEL_OK:
        return EXIT_OK;
    case CREEL_CANCELLED: /* the process is about to end by a signal */
        return EXIT_SYSTEM;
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
        return complain(EXIT_UNSUPPORTED, "%s: %s", name, unsupported_cause());
    case CREEL_UNCONFIRMED:
        return complain(EXIT_UNCONFIRMED,
                        "%s: the disk or the broker did not confirm a write, which may or may not last",
                        name);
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
