/* The command line. */
#include "tool.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

static const char help[] = "usage: creel-mailbox COMMAND [OPTION...] MAILBOX\n"
                           "A queue between processes that loses no message when one of them is killed.\n"
                           "\n"
                           "  create MAILBOX             make a new mailbox file\n"
                           "      --capacity SIZE        room for messages, such as 64K or 1G (16M)\n"
                           "      --max-message SIZE     the largest message (a sixteenth of the capacity)\n"
                           "      --max-taken N          messages taken and not yet done (1024)\n"
                           "      --permissions OCTAL    less the umask (600)\n"
                           "      --exist-ok             keep a mailbox that is already there\n"
                           "  put MAILBOX [MESSAGE...]   put the arguments, or else each line of the input\n"
                           "  get MAILBOX                write one message as a line, and report it done\n"
                           "      -a, --all              go on until it is sealed and empty, or the timeout\n"
                           "  work MAILBOX -- COMMAND [ARGUMENT...]\n"
                           "                             run COMMAND with each message as its input, and\n"
                           "                             report the message done if it exits with 0\n"
                           "      --max-deliveries N     then set the message aside (5)\n"
                           "      --dead FILE            in this mailbox (MAILBOX.dead)\n"
                           "  stats MAILBOX              print NAME=NUMBER lines\n"
                           "  seal MAILBOX               end puts for good; workers end when all is done\n"
                           "  join MAILBOX               wait until every message is done\n"
                           "  check MAILBOX              verify the file and every message in it\n"
                           "\n"
                           "  -0, --null                 put, get: a NUL ends each message\n"
                           "  -w, --whole                put, get: the whole input or output is one message\n"
                           "  -n, --count N              get, work: stop after N messages\n"
                           "      --discard-damaged      get, work: report a damaged message, and go on\n"
                           "  -t, --timeout SECONDS      the longest that any one wait lasts (no limit)\n"
                           "  -h, --help    -V, --version\n"
                           "\n"
                           "With one of these, MAILBOX is a queue on a RabbitMQ broker:\n"
                           "      --broker               take the URL from $CREEL_AMQP_URL\n"
                           "      --url-file FILE, --url URL\n"
                           "      --ca-file FILE, --cert-file FILE, --key-file FILE   for amqps\n"
                           "\n"
                           "Exit status: 0 success, 1 system error, 2 usage, 3 timed out, 4 sealed,\n"
                           "5 not found, 6 exists, 7 too big, 8 damaged, 9 not a mailbox, 10 cut short,\n"
                           "11 unsupported, 12 unconfirmed, 13 bad framing, 14 a message was set aside,\n"
                           "127 cannot run COMMAND. See creel-mailbox(1).\n";

enum {
    CAPACITY = UCHAR_MAX + 1,
    MAX_MESSAGE,
    MAX_TAKEN,
    PERMISSIONS,
    EXIST_OK,
    MAX_DELIVERIES,
    DEAD,
    DISCARD_DAMAGED,
    BROKER,
    URL,
    URL_FILE,
    CA_FILE,
    CERT_FILE,
    KEY_FILE
};

enum { ANY = CREATE | PUT | GET | WORK | STATS | SEAL | JOIN | CHECK };

/* Each option, and the commands that it applies to on a file and on a broker. */
static const struct rule {
    const char *name;
    int has_argument, code;
    unsigned on_file, on_broker;
} rules[] = {{"capacity", required_argument, CAPACITY, CREATE, CREATE},
             {"max-message", required_argument, MAX_MESSAGE, CREATE, 0},
             {"max-taken", required_argument, MAX_TAKEN, CREATE, 0},
             {"permissions", required_argument, PERMISSIONS, CREATE, 0},
             {"exist-ok", no_argument, EXIST_OK, CREATE, CREATE},
             {"max-deliveries", required_argument, MAX_DELIVERIES, WORK, CREATE},
             {"dead", required_argument, DEAD, WORK, 0},
             {"discard-damaged", no_argument, DISCARD_DAMAGED, GET | WORK, 0},
             {"all", no_argument, 'a', GET, GET},
             {"count", required_argument, 'n', GET | WORK, GET | WORK},
             {"null", no_argument, '0', PUT | GET, PUT | GET},
             {"whole", no_argument, 'w', PUT | GET, PUT | GET},
             {"timeout", required_argument, 't', PUT | GET | WORK | JOIN | CHECK, ANY},
             {"broker", no_argument, BROKER, 0, ANY},
             {"url", required_argument, URL, 0, ANY},
             {"url-file", required_argument, URL_FILE, 0, ANY},
             {"ca-file", required_argument, CA_FILE, 0, ANY},
             {"cert-file", required_argument, CERT_FILE, 0, ANY},
             {"key-file", required_argument, KEY_FILE, 0, ANY},
             {"help", no_argument, 'h', ANY, ANY},
             {"version", no_argument, 'V', ANY, ANY}};

enum { RULE_COUNT = sizeof rules / sizeof *rules };

#define REFUSE(...) (complain(EXIT_USAGE, __VA_ARGS__), suggest_help())

static _Noreturn void suggest_help(void)
{
    fputs("Try 'creel-mailbox --help'.\n", stderr);
    exit(EXIT_USAGE);
}

/* A number from 1 to `max`, in `base`. One of `units` may follow, each 1024 times the one before. */
static uint64_t parse_number(const struct rule *rule, const char *text, int base, const char *units,
                             uint64_t max)
{
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, base);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)*text) || end[unit != NULL] != '\0')
        REFUSE("--%s: '%s' is not %s", rule->name, text,
               *units      ? "a size, such as 4096, 64K or 1G"
               : base == 8 ? "an octal mode, such as 660"
                           : "a positive whole number");
    if (errno != 0 || number == 0 || number > max >> shift)
        REFUSE("--%s: '%s' is out of range", rule->name, text);
    return number << shift;
}

static creel_timeout parse_seconds(const char *text)
{
    char *end;
    const double ns = strtod(text, &end) * (double)CREEL_SECOND;
    if (end == text || *end != '\0' || !(ns >= 0))
        REFUSE("--timeout: '%s' is not a number of seconds, such as 0, 30 or 0.5", text);
    return ns < (double)INT64_MAX ? creel_ns((int64_t)ns) : CREEL_FOREVER;
}

static unsigned parse_permissions(const struct rule *rule, const char *text)
{
    const unsigned permissions = (unsigned)parse_number(rule, text, 8, "", 0777);
    if ((permissions & 0600) != 0600)
        REFUSE("--permissions: '%s' does not let the owner read and write", text);
    return permissions;
}

static void apply(settings *given, const struct rule *rule, const char *value)
{
    switch (rule->code) {
    case CAPACITY:
        given->file.capacity = (size_t)parse_number(rule, value, 10, "KMG", SIZE_MAX);
        break;
    case MAX_MESSAGE:
        given->file.max_message = (size_t)parse_number(rule, value, 10, "KMG", SIZE_MAX);
        break;
    case MAX_TAKEN:
        given->file.max_taken = (size_t)parse_number(rule, value, 10, "", SIZE_MAX);
        break;
    case PERMISSIONS:
        given->file.permissions = parse_permissions(rule, value);
        break;
    case MAX_DELIVERIES:
        given->max_deliveries = (unsigned)parse_number(rule, value, 10, "", UINT_MAX);
        break;
    case DEAD:
        given->dead = value;
        break;
    case 'n':
        given->count = parse_number(rule, value, 10, "", UINT64_MAX);
        break;
    case 't':
        given->timeout = parse_seconds(value);
        break;
    case URL:
        given->url = value;
        break;
    case URL_FILE:
        given->url_file = value;
        break;
    case CA_FILE:
        given->ca_file = value;
        break;
    case CERT_FILE:
        given->cert_file = value;
        break;
    case KEY_FILE:
        given->key_file = value;
        break;
    case 'h':
        fputs(help, stdout);
        exit((int)flush_output());
    case 'V':
        printf("creel-mailbox %s\n", creel_version());
        exit((int)flush_output());
    default: /* a flag, which is only noted */
        break;
    }
}

/* Sets `seen[code]` for each option, and moves the other arguments to the end. */
static void parse_options(int argc, char **argv, settings *given, bool *seen)
{
    struct option options[RULE_COUNT + 1] = {0};
    for (size_t i = 0; i < RULE_COUNT; i++)
        options[i] = (struct option){rules[i].name, rules[i].has_argument, NULL, rules[i].code};
    for (int code; (code = getopt_long(argc, argv, ":0an:t:whV", options, NULL)) != -1;) {
        const char *last = argv[optind - 1];
        if (code == ':')
            REFUSE("%s needs a value", last);
        if (code == '?' && optopt != 0 && strncmp(last, "--", 2) != 0)
            REFUSE("there is no option -%c", optopt);
        if (code == '?') /* its value is left out, for that might hold a password */
            REFUSE("cannot understand the option %.*s", (int)strcspn(last, "="), last);
        const struct rule *rule = rules;
        while (rule->code != code)
            rule++;
        seen[code] = true;
        apply(given, rule, optarg);
    }
}

static void check_options(const settings *given, const bool *seen)
{
    for (const struct rule *rule = rules; rule < rules + RULE_COUNT; rule++)
        if (seen[rule->code] &&
            !((given->uses_broker ? rule->on_broker : rule->on_file) & given->command->bit))
            REFUSE("--%s does not apply to %s on a %s", rule->name, given->command->name,
                   given->uses_broker ? "broker" : "file");
    if (seen[BROKER] + seen[URL] + seen[URL_FILE] > 1)
        REFUSE("give only one of --broker, --url and --url-file");
    if (seen['a'] && seen['n'])
        REFUSE("give only one of --all and --count");
    if (seen['w'] && (seen['0'] || seen['a'] || given->count > 1))
        REFUSE("--whole is for a single message, with nothing after it");
    if (given->operands[0] && (seen['w'] || seen['0']))
        REFUSE("--null and --whole are for standard input, not for arguments");
}

/* The index of the first argument after "--", or `argc`. Parsing the options moves none of those. */
static int after_dashes(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--") == 0)
            return i + 1;
    return argc;
}

settings parse_arguments(int argc, char **argv, const command *commands)
{
    settings given = {.command = commands, .timeout = CREEL_FOREVER};
    bool seen[KEY_FILE + 1] = {0};
    const int first_literal = after_dashes(argc, argv);
    parse_options(argc, argv, &given, seen);
    if (optind >= argc)
        REFUSE("no command was given");
    while (given.command->name && strcmp(given.command->name, argv[optind]) != 0)
        given.command++;
    if (!given.command->name)
        REFUSE("there is no command '%s'", argv[optind]);
    given.name = argv[optind + 1];
    if (!given.name)
        REFUSE("%s needs a mailbox", given.command->name);
    if (strncmp(given.name, "amqp://", 7) == 0 || strncmp(given.name, "amqps://", 8) == 0)
        REFUSE(
            "give a broker's URL by --url, --url-file or --broker, and the name of its queue as the mailbox");
    given.operands = argv + optind + 2;

    const command_bit bit = given.command->bit;
    /* Without the dashes, the command's options would have been taken for this program's. */
    if (bit == WORK && (!given.operands[0] || optind + 2 < first_literal))
        REFUSE("work needs a command to run, after --");
    if (bit != WORK && bit != PUT && given.operands[0])
        REFUSE("%s takes one mailbox, and nothing after it", given.command->name);
    given.uses_broker = seen[BROKER] || seen[URL] || seen[URL_FILE];
    check_options(&given, seen);

    /* Nothing reaches a broker, or comes from one, in no time. */
    if (given.uses_broker && given.timeout.ns < CREEL_SECOND)
        given.timeout = creel_ns(CREEL_SECOND);
    given.file.mode = CREEL_OPEN_ONLY;
    if (bit == CREATE)
        given.file.mode = seen[EXIST_OK] ? CREEL_OPEN_OR_CREATE : CREEL_CREATE_ONLY;
    if (bit == GET && !seen['a'] && !seen['n'])
        given.count = 1;
    if (seen['0'] || seen['w'])
        given.framing = seen['0'] ? FRAME_NUL : FRAME_WHOLE;
    given.discards_damaged = seen[DISCARD_DAMAGED];
    return given;
}
