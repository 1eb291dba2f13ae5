/* The command line. */
#include "tool.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

enum {
    CAPACITY = UCHAR_MAX + 1,
    MAX_MESSAGE,
    MAX_TAKEN,
    PERMISSIONS,
    EXIST_OK,
    MAX_DELIVERIES,
    BACKOFF,
    DEAD,
    DISCARD_DAMAGED,
    SKIP_SYNC,
    ANY_OWNER,
    PREFETCH,
    BROKER,
    URL,
    URL_FILE,
    CA_FILE,
    CERT_FILE,
    KEY_FILE,
    CODE_COUNT
};

enum {
    OPERAND = 1 /* getopt's code for what is no option */,
    MOST_PREFETCHED = 65535,
    LONGEST_BACKOFF = 86400
};

/* Each option, and the commands that it applies to on a file and on a broker. */
static const struct rule {
    const char *name;
    int has_argument, code;
    unsigned on_file, on_broker;
} rules[] = {{"capacity", required_argument, CAPACITY, CREATE | RESIZE, CREATE},
             {"max-message", required_argument, MAX_MESSAGE, CREATE | RESIZE, 0},
             {"max-taken", required_argument, MAX_TAKEN, CREATE | RESIZE, 0},
             {"permissions", required_argument, PERMISSIONS, CREATE, 0},
             {"exist-ok", no_argument, EXIST_OK, CREATE, CREATE},
             {"max-deliveries", required_argument, MAX_DELIVERIES, WORK, CREATE},
             {"backoff", required_argument, BACKOFF, WORK, WORK},
             {"dead", required_argument, DEAD, WORK, 0},
             {"discard-damaged", no_argument, DISCARD_DAMAGED, GET | WORK | MOVE, 0},
             {"skip-sync", no_argument, SKIP_SYNC, PUT | WORK | MOVE, 0},
             {"any-owner", no_argument, ANY_OWNER, ANY_COMMAND, 0},
             {"prefetch", required_argument, PREFETCH, 0, GET | WORK | MOVE},
             {"all", no_argument, 'a', GET, GET},
             {"count", required_argument, 'n', GET | WORK, GET | WORK},
             {"null", no_argument, '0', PUT | GET, PUT | GET},
             {"whole", no_argument, 'w', PUT | GET, PUT | GET},
             {"timeout", required_argument, 't', PUT | GET | WORK | MOVE | JOIN | CHECK, ANY_COMMAND},
             {"broker", no_argument, BROKER, 0, ANY_COMMAND},
             {"url", required_argument, URL, 0, ANY_COMMAND},
             {"url-file", required_argument, URL_FILE, 0, ANY_COMMAND},
             {"ca-file", required_argument, CA_FILE, 0, ANY_COMMAND},
             {"cert-file", required_argument, CERT_FILE, 0, ANY_COMMAND},
             {"key-file", required_argument, KEY_FILE, 0, ANY_COMMAND},
             {"help", no_argument, 'h', ANY_COMMAND, ANY_COMMAND},
             {"version", no_argument, 'V', ANY_COMMAND, ANY_COMMAND}};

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

static creel_timeout parse_seconds(const struct rule *rule, const char *text)
{
    char *end;
    const double ns = strtod(text, &end) * (double)CREEL_SECOND;
    if (end == text || *end != '\0' || !(ns >= 0))
        REFUSE("--%s: '%s' is not a number of seconds, such as 0, 30 or 0.5", rule->name, text);
    return ns < (double)INT64_MAX ? creel_ns((int64_t)ns) : CREEL_FOREVER;
}

static unsigned parse_permissions(const struct rule *rule, const char *text)
{
    const unsigned permissions = (unsigned)parse_number(rule, text, 8, "", 0777);
    if ((permissions & 0600) != 0600)
        REFUSE("--permissions: '%s' does not let the owner read and write", text);
    return permissions;
}

/* Other users can read a command line, so the URL stays there no longer than it must. */
static const char *take_url(char *argument)
{
    static char *copy;
    free(copy);
    copy = strdup(argument);
    if (!copy)
        exit((int)explain("--url", CREEL_NO_MEMORY));
    memset(argument, '*', strlen(argument));
    return copy;
}

static void apply(settings *given, const struct rule *rule, char *value)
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
    case BACKOFF:
        given->backoff = parse_seconds(rule, value).ns;
        if (given->backoff > LONGEST_BACKOFF * CREEL_SECOND)
            REFUSE("--backoff: '%s' is longer than a day", value);
        break;
    case PREFETCH:
        given->prefetch =
            strcmp(value, "0") == 0 ? 0 : (size_t)parse_number(rule, value, 10, "", MOST_PREFETCHED);
        break;
    case DEAD:
        given->dead = value;
        break;
    case 'n':
        given->count = parse_number(rule, value, 10, "", UINT64_MAX);
        break;
    case 't':
        given->timeout = parse_seconds(rule, value);
        break;
    case URL:
        given->url = take_url(value);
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
    default: /* a flag, which is only noted */
        break;
    }
}

/* The arguments that are no options are the command, its mailbox, and then put's messages, say. */
enum { FIRST_OPERAND = 2 };

struct line {
    bool seen[CODE_COUNT];
    char **words; /* up to a NULL */
    int count;
    int first_literal;       /* the first word after "--" */
    bool may_hide_a_message; /* an option of one word follows a message, and may be another */
};

static const struct rule *rule_for(int code, const char *argument)
{
    if (code == ':')
        REFUSE("%s needs a value", argument);
    if (code == '?' && optopt != 0 && strncmp(argument, "--", 2) != 0)
        REFUSE("there is no option -%c", optopt);
    if (code == '?') /* its value is left out, for that might hold a password */
        REFUSE("cannot understand the option %.*s", (int)strcspn(argument, "="), argument);
    const struct rule *rule = rules;
    while (rule->code != code)
        rule++;
    return rule;
}

/* Applies the options, and gathers the other words. */
static void parse_options(int argc, char **argv, settings *given, struct line *line)
{
    struct option options[RULE_COUNT + 1] = {0};
    for (size_t i = 0; i < RULE_COUNT; i++)
        options[i] = (struct option){rules[i].name, rules[i].has_argument, NULL, rules[i].code};
    for (int code; (code = getopt_long(argc, argv, "-:0an:t:whV", options, NULL)) != -1;) {
        if (code == OPERAND) {
            line->words[line->count++] = optarg;
            continue;
        }
        const struct rule *rule = rule_for(code, argv[optind - 1]);
        const bool is_one_word = !rule->has_argument || optarg != argv[optind - 1];
        line->may_hide_a_message |= line->count > FIRST_OPERAND && is_one_word && code != BROKER;
        line->seen[code] = true;
        apply(given, rule, optarg);
    }
    line->first_literal = line->count;
    while (optind < argc)
        line->words[line->count++] = argv[optind++];
}

/* With a mailbox on the line, -h may be a message or a command's option, and success would be a lie. */
static void answer_questions(const struct line *line)
{
    if (!line->seen['h'] && !line->seen['V'])
        return;
    if (line->count > 1)
        REFUSE("--help and --version take no mailbox; a message or a command that has a dash goes after --");
    if (line->seen['h'])
        print_help();
    else
        printf("creel-mailbox %s\n", creel_version());
    exit((int)flush_output());
}

static bool is_url(const char *word)
{
    word += strspn(word, " \t\r\n\"'");
    return strncasecmp(word, "amqp://", 7) == 0 || strncasecmp(word, "amqps://", 8) == 0;
}

static void assign_words(settings *given, const struct line *line)
{
    const command_bit bit = given->command->bit;
    const int names = bit & (MOVE | SALVAGE) ? 2 : 1;
    for (int i = 1; i < line->count && (i <= names || i < line->first_literal); i++)
        if (is_url(line->words[i]))
            REFUSE("a broker's URL goes after --url, in a --url-file, or in CREEL_AMQP_URL for --broker");
    if (given->dead && is_url(given->dead))
        REFUSE("--dead takes a file, not a URL");
    if (line->count <= names)
        REFUSE("%s needs %s", given->command->name, names == 2 ? "two mailboxes" : "a mailbox");
    given->name = line->words[1];
    given->to = line->words[names];
    given->operands = line->words + 1 + names;

    /* Without the dashes, the command's options would have been taken for this program's. */
    if (bit == WORK && (!given->operands[0] || line->first_literal > FIRST_OPERAND))
        REFUSE("work needs a command to run, after --");
    if (bit == PUT && line->may_hide_a_message)
        REFUSE("there is an option among the messages; options go before them, and such a message after --");
    if (bit != WORK && bit != PUT && given->operands[0])
        REFUSE("%s takes %s, and nothing more", given->command->name,
               names == 2 ? "two mailboxes" : "one mailbox");
}

static const back_end *kind_of(const char *name, const settings *given, const bool *seen)
{
    /* Only move can have both kinds, and there a file's name starts with /, ./ or ../ */
    const size_t dots = strspn(name, ".");
    const bool is_path = given->command->bit == MOVE && dots <= 2 && name[dots] == '/';
    return (seen[BROKER] || seen[URL] || seen[URL_FILE]) && !is_path ? &broker_back_end : &file_back_end;
}

static void check_options(const settings *given, const bool *seen)
{
    const command *chosen = given->command;
    if (!(given->kind->commands & chosen->bit))
        exit((int)complain(EXIT_UNSUPPORTED, "a %s cannot %s a queue", given->kind->noun, chosen->name));
    const bool has_file = given->kind == &file_back_end || given->kind_of_to == &file_back_end;
    const bool has_broker = given->kind == &broker_back_end || given->kind_of_to == &broker_back_end;
    for (const struct rule *rule = rules; rule < rules + RULE_COUNT; rule++)
        if (seen[rule->code] &&
            !(((has_file ? rule->on_file : 0) | (has_broker ? rule->on_broker : 0)) & chosen->bit))
            REFUSE("--%s does not apply to %s on a %s", rule->name, chosen->name, given->kind->noun);
    if (seen[BROKER] + seen[URL] + seen[URL_FILE] > 1)
        REFUSE("give only one of --broker, --url and --url-file");
    if (seen['a'] && seen['n'])
        REFUSE("give only one of --all and --count");
    if (seen['w'] && (seen['0'] || seen['a'] || given->count > 1))
        REFUSE("--whole is for a single message, with nothing after it");
    if (given->operands[0] && (seen['w'] || seen['0']))
        REFUSE("--null and --whole are for standard input, not for arguments");
    if (chosen->bit == RESIZE && !seen[CAPACITY] && !seen[MAX_MESSAGE] && !seen[MAX_TAKEN])
        REFUSE("resize needs --capacity, --max-message or --max-taken");
}

void parse_arguments(settings *given, int argc, char **argv, const command *commands)
{
    static struct line line; /* `given` points into its words for as long as the process lasts */
    line.words = calloc((size_t)argc + 1, sizeof *line.words);
    if (!line.words)
        exit((int)explain("the command line", CREEL_NO_MEMORY));
    *given = (settings){.command = commands, .timeout = CREEL_FOREVER, .backoff = CREEL_SECOND};
    parse_options(argc, argv, given, &line);
    answer_questions(&line);
    if (line.count == 0)
        REFUSE("no command was given");
    while (given->command->name && strcmp(given->command->name, line.words[0]) != 0)
        given->command++;
    if (!given->command->name)
        REFUSE("there is no command '%s'", line.words[0]);
    assign_words(given, &line);
    const bool *seen = line.seen;
    given->kind = kind_of(given->name, given, seen);
    given->kind_of_to = kind_of(given->to, given, seen);
    check_options(given, seen);

    if (given->command->bit == GET && !seen['a'] && !seen['n'])
        given->count = 1;
    if (seen['0'] || seen['w'])
        given->framing = seen['0'] ? FRAME_NUL : FRAME_WHOLE;
    given->exist_ok = seen[EXIST_OK];
    given->discards_damaged = seen[DISCARD_DAMAGED];
    given->trusts_any_owner = seen[ANY_OWNER];
    given->file.skip_sync = seen[SKIP_SYNC];
}
