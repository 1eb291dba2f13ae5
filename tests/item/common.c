#include "base/system.h"
#include "support/keyed.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

TEST(every_status_has_its_own_message)
{
    const char *unknown = creel_strerror((creel_status)(CREEL_UNCONFIRMED + 1));
    REQUIRE(unknown && *unknown);
    REQUIRE_TEXT(creel_strerror((creel_status)-1), unknown);
    for (creel_status status = CREEL_OK; status <= CREEL_UNCONFIRMED; status++) {
        REQUIRE(*creel_strerror(status));
        for (creel_status other = status + 1; other <= CREEL_UNCONFIRMED + 1; other++)
            REQUIRE(strcmp(creel_strerror(status), creel_strerror(other)) != 0);
    }
}

TEST(the_library_and_its_header_agree_on_the_version)
{
    char parts[32];
    REQUIRE(snprintf(parts, sizeof parts, "%d.%d.%d", CREEL_VERSION_MAJOR, CREEL_VERSION_MINOR,
                     CREEL_VERSION_PATCH) > 0);
    REQUIRE_TEXT(creel_version(), CREEL_VERSION);
    REQUIRE_TEXT(creel_version(), parts);
}

static int64_t monotonic_ns(void)
{
    struct timespec now;
    REQUIRE_EQ(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    return now.tv_sec * CREEL_SECOND + now.tv_nsec;
}

TEST(now_is_the_monotonic_clock)
{
    const int64_t before = monotonic_ns() / CREEL_CLOCK_STEP_NS * CREEL_CLOCK_STEP_NS;
    const int64_t now = creel_now();
    REQUIRE(before <= now && now <= monotonic_ns());
}

TEST(timeouts_carry_their_unit_and_saturate)
{
    REQUIRE(creel_ns(7).ns == 7 && !creel_ns(7).absolute);
    REQUIRE(creel_ms(7).ns == 7000000 && !creel_ms(7).absolute);
    REQUIRE(creel_until(7).ns == 7 && creel_until(7).absolute);
    REQUIRE(CREEL_NOWAIT.ns == 0 && !CREEL_NOWAIT.absolute);
    REQUIRE(CREEL_FOREVER.ns == INT64_MAX && CREEL_FOREVER.absolute);
    REQUIRE_EQ(creel_ms(INT64_MAX).ns, INT64_MAX);
    REQUIRE_EQ(creel_ms(INT64_MAX / CREEL_MILLISECOND + 1).ns, INT64_MAX);
    REQUIRE(creel_ms(-1).ns <= 0);
    REQUIRE(creel_ms(INT64_MIN).ns <= 0);
    REQUIRE(creel_ms(INT64_MIN / CREEL_MILLISECOND - 1).ns <= 0);
}

TEST(keys_point_at_the_callers_bytes)
{
    static const char text[] = "ab\0c";
    REQUIRE(creel_str(text).data == text && creel_str(text).size == 2);
    REQUIRE(creel_bytes(text, 4).data == text && creel_bytes(text, 4).size == 4);
}

static void require_ascending(const creel_type *type, const void *items, size_t count)
{
    const char *bytes = items;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            const int order = type->compare(bytes + i * type->size, bytes + j * type->size, type->ctx);
            REQUIRE_EQ((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
}

TEST(built_in_types_order_their_extremes)
{
    const int ints[] = {INT32_MIN, -1, 0, 1, INT32_MAX};
    const int64_t wide[] = {INT64_MIN, -1, 0, INT64_C(1) << 32, INT64_MAX};
    const double doubles[] = {-INFINITY, -0.25, 0, 0.25, INFINITY, NAN};
    const char *const strings[] = {NULL, "", "a", "ab", "b", "\xff"};
    require_ascending(&creel_type_int, ints, COUNT_OF(ints));
    require_ascending(&creel_type_int64, wide, COUNT_OF(wide));
    require_ascending(&creel_type_double, doubles, COUNT_OF(doubles));
    require_ascending(&creel_type_string, strings, COUNT_OF(strings));
}

/* The snapshot outlives its list. */
static creel_snapshot *snapshot_of(const creel_type *type, const void *items, size_t count)
{
    creel_list *list;
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_list_create(&list, type));
    REQUIRE_OK(creel_list_extend(list, items, count));
    REQUIRE_OK(creel_list_snapshot(list, &snapshot));
    creel_list_destroy(list);
    return snapshot;
}

static creel_snapshot *snapshot_of_entry(const creel_type *type, creel_key key, const void *value)
{
    creel_dict *dict;
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_dict_create(&dict, type));
    REQUIRE_OK(creel_dict_set(dict, key, value));
    REQUIRE_OK(creel_dict_snapshot(dict, &snapshot));
    creel_dict_destroy(dict);
    return snapshot;
}

TEST(numbers_print_in_full)
{
    REQUIRE_PRINTS(snapshot_of(&creel_type_int, NULL, 0), "[]");
    REQUIRE_PRINTS(snapshot_of(&creel_type_int, (int[]){1, -2}, 2), "[1, -2]");
    REQUIRE_PRINTS(snapshot_of(&creel_type_int64, &(int64_t){INT64_MIN}, 1), "[-9223372036854775808]");
    REQUIRE_PRINTS(snapshot_of(&creel_type_double, (double[]){0.5, -1.25}, 2), "[0.5, -1.25]");
}

#if CREEL_HAS_UNIX
/* Compiles a locale that has only numbers, and a character map for it, in a folder of its own. */
static bool use_decimal_separator(const char *separator, char *folder)
{
    char command[1024];
    REQUIRE(mkdtemp(folder));
    snprintf(command, sizeof command,
             "cd %s && printf '%%s\\n' '<code_set_name> TEST' '<escape_char> /' '<mb_cur_min> 1' "
             "'<mb_cur_max> 2' CHARMAP "
             "'<U002C> /x2c' '<U066B> /xd9/xab' 'END CHARMAP' >map && "
             "printf '%%s\\n' LC_NUMERIC 'decimal_point \"%s\"' 'thousands_sep \"\"' 'grouping -1' "
             "'END LC_NUMERIC' | localedef -c -f ./map ./test >/dev/null 2>&1",
             folder, separator);
    REQUIRE(system(command) != -1); /* NOLINT(cert-env33-c) */
    REQUIRE_EQ(setenv("LOCPATH", folder, 1), 0);
    const bool is_used = setlocale(LC_NUMERIC, "test") != NULL;
    snprintf(command, sizeof command, "rm -r %s", folder);
    REQUIRE_EQ(system(command), 0); /* NOLINT(cert-env33-c) */
    return is_used;
}

/* A comma, as in German, and the Arabic separator, which takes two bytes. */
TEST_EACH(doubles_print_with_a_point_in_every_locale, 2)
{
    char folder[] = "/tmp/creel-locale-XXXXXX";
    if (!use_decimal_separator(_i ? "<U066B>" : "<U002C>", folder)) {
        test_skip("localedef cannot make a locale");
        return;
    }
    REQUIRE_TEXT(localeconv()->decimal_point, _i ? "\xd9\xab" : ",");
    const double values[] = {1.5, -2.25e-300, 0.1, 3, 1e100, -INFINITY};
    REQUIRE_PRINTS(snapshot_of(&creel_type_double, values, COUNT_OF(values)),
                   "[1.5, -2.25e-300, 0.1, 3, 1e+100, -inf]");
    REQUIRE(setlocale(LC_NUMERIC, "C"));
}
#endif

TEST(items_with_no_printer_print_as_hex)
{
    REQUIRE_PRINTS(snapshot_of(&(creel_type){.size = 2}, "\x0a\x0b\xff\x00", 2), "[<0a0b>, <ff00>]");
}

TEST(strings_are_copied_and_escaped)
{
    char *const strings[] = {strdup("a \"b\" \\"), strdup("\n\r\t\x1b\x7f\xc3"), strdup(""), NULL};
    REQUIRE_PRINTS(snapshot_of(&creel_type_string, strings, COUNT_OF(strings)),
                   "[\"a \\\"b\\\" \\\\\", \"\\n\\r\\t\\x1b\\x7f\\xc3\", \"\", NULL]");
}

TEST(keys_are_escaped_and_sets_print_no_values)
{
    const creel_key key = creel_bytes("a\0\"\n", 4);
    REQUIRE_PRINTS(snapshot_of_entry(&creel_type_int, key, &(int){1}), "{\"a\\x00\\\"\\n\": 1}");
    REQUIRE_PRINTS(snapshot_of_entry(&(creel_type){0}, creel_str("a"), NULL), "{\"a\"}");
}

TEST(pointers_are_not_owned)
{
    int target = 0;
    void *const pointer = &target;
    char expected[32];
    REQUIRE(snprintf(expected, sizeof expected, "[%#" PRIxPTR "]", (uintptr_t)pointer) > 0);
    creel_snapshot *snapshot = snapshot_of(&creel_type_pointer, &pointer, 1);
    REQUIRE(snapshot->count == 1 && !snapshot->keys && *(void *const *)snapshot->values == pointer);
    REQUIRE_PRINTS(snapshot, expected);
}

TEST(snapshot_values_are_aligned_for_any_item)
{
    const max_align_t item = {0};
    creel_snapshot *snapshot = snapshot_of_entry(&(creel_type){.size = sizeof item}, creel_str("odd"), &item);
    REQUIRE_EQ((uintptr_t)snapshot->values % alignof(max_align_t), 0);
    creel_snapshot_destroy(snapshot);
}

#if CREEL_HAS_UNIX
static ssize_t write_until_full(void *cookie, const char *bytes, size_t size)
{
    (void)bytes;
    size_t *room = cookie;
    if (size > *room) {
        errno = ENOSPC;
        return 0;
    }
    *room -= size;
    return (ssize_t)size;
}

static void require_write_errors_reported(creel_snapshot *snapshot, size_t printed_size)
{
    for (size_t limit = 0; limit <= printed_size; limit++) {
        size_t room = limit;
        FILE *out = fopencookie(&room, "w", (cookie_io_functions_t){.write = write_until_full});
        REQUIRE(out && setvbuf(out, NULL, _IONBF, 0) == 0);
        errno = 0;
        REQUIRE_STATUS(creel_snapshot_print(snapshot, out), limit < printed_size ? CREEL_SYSTEM : CREEL_OK);
        REQUIRE(limit == printed_size || errno == ENOSPC);
        (void)fclose(out);
    }
    creel_snapshot_destroy(snapshot);
}

TEST(a_write_error_at_any_byte_is_reported)
{
    char *const value = strdup("\x01z");
    require_write_errors_reported(snapshot_of_entry(&creel_type_string, creel_str("a\n"), &value),
                                  strlen("{\"a\\n\": \"\\x01z\"}"));
    require_write_errors_reported(snapshot_of(&(creel_type){.size = 1}, "ab", 2), strlen("[<61>, <62>]"));
}
#endif

TEST(printing_needs_a_snapshot_and_a_stream)
{
    creel_snapshot *snapshot = snapshot_of(&creel_type_int, NULL, 0);
    REQUIRE_STATUS(creel_snapshot_print(NULL, stdout), CREEL_INVALID);
    REQUIRE_STATUS(creel_snapshot_print(snapshot, NULL), CREEL_INVALID);
    creel_snapshot_destroy(snapshot);
    creel_snapshot_destroy(NULL);
}

static test_tally finalized;

static void count_finalized(void *box)
{
    (void)box;
    test_tally_add(&finalized, 1);
}

TEST(a_box_is_zeroed_aligned_and_knows_its_size)
{
    for (size_t size = 0; size <= 100; size += 25) {
        unsigned char *box = creel_box_new(size, NULL);
        REQUIRE(box && (uintptr_t)box % alignof(max_align_t) == 0);
        REQUIRE_EQ(creel_box_size(box), size);
        for (size_t i = 0; i < size; i++)
            REQUIRE_EQ(box[i], 0);
        memset(box, 1, size);
        creel_box_release(box);
    }
}

TEST(boxes_refuse_overflowing_sizes_and_accept_null)
{
    REQUIRE(!creel_box_new(SIZE_MAX, NULL));
    REQUIRE(!creel_box_new(SIZE_MAX - sizeof(max_align_t) / 2, NULL));
    REQUIRE(!creel_box_retain(NULL));
    REQUIRE_EQ(creel_box_size(NULL), 0);
    creel_box_release(NULL);
}

TEST(a_box_is_finalized_at_its_last_release)
{
    void *box = creel_box_new(1, count_finalized);
    REQUIRE(creel_box_retain(box) == box);
    creel_snapshot *snapshot = snapshot_of(&creel_type_box, &box, 1);
    creel_box_release(box);
    REQUIRE(*(void *const *)snapshot->values == box);
    REQUIRE_EQ(test_tally_read(&finalized), 0);
    creel_snapshot_destroy(snapshot);
    REQUIRE_EQ(test_tally_read(&finalized), 1);
}

enum { HOLDERS = 8 };

static void require_every_write(void *box)
{
    for (size_t i = 0; i < HOLDERS; i++)
        REQUIRE_EQ(((const int *)box)[i], 1);
    count_finalized(box);
}

static void write_and_release(size_t index, void *box)
{
    for (size_t i = 0; i < test_scale(10000, 10); i++)
        creel_box_release(creel_box_retain(box));
    ((int *)box)[index] = 1;
    creel_box_release(box);
}

TEST(a_finalizer_sees_what_every_holder_wrote)
{
    void *box = creel_box_new(HOLDERS * sizeof(int), require_every_write);
    for (size_t i = 1; i < HOLDERS; i++)
        creel_box_retain(box);
    test_run_threads(HOLDERS, write_and_release, box);
    REQUIRE_EQ(test_tally_read(&finalized), 1);
}

static void finalize_past_a_cancellation_point(void *box)
{
    pthread_testcancel();
    count_finalized(box);
}

static int print_past_a_cancellation_point(FILE *out, const void *item, void *ctx)
{
    (void)item;
    finalize_past_a_cancellation_point(ctx);
    return fputs("item", out);
}

static void *finalize_and_print_while_cancelled(void *unused)
{
    const creel_type type = {.size = 1, .print = print_past_a_cancellation_point};
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    creel_box_release(creel_box_new(1, finalize_past_a_cancellation_point));
    REQUIRE_PRINTS(snapshot_of(&type, "a", 1), "[item]");
    pthread_testcancel();
    return unused;
}

TEST(finalizers_and_printers_defer_cancellation)
{
    REQUIRE(test_join(test_spawn(finalize_and_print_while_cancelled, NULL)) == PTHREAD_CANCELED);
    REQUIRE_EQ(test_tally_read(&finalized), 2);
}

static creel_status load_nothing(int64_t mark, void *value, void *ctx)
{
    (void)mark, (void)value, (void)ctx;
    return CREEL_FAILED;
}

TEST(a_bad_type_is_refused_and_the_output_left_alone)
{
    int marker = 0;
    const struct {
        const creel_type *type;
        creel_status status;
    } cases[] = {
        {NULL, CREEL_INVALID},
        {&(creel_type){.size = 1, .reserved = {&marker, NULL}}, CREEL_INVALID},
        {&(creel_type){.size = 1, .reserved = {NULL, &marker}}, CREEL_INVALID},
        {&(creel_type){.size = CREEL_ITEM_MAX + 1}, CREEL_TOO_BIG},
        {&(creel_type){.size = SIZE_MAX}, CREEL_TOO_BIG},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        creel_dict *dict = (void *)&marker;
        creel_cache *cache = (void *)&marker;
        creel_lazy *lazy = (void *)&marker;
        const creel_cache_options options = {.capacity = 1};
        REQUIRE_STATUS(creel_dict_create(&dict, cases[i].type), cases[i].status);
        REQUIRE_STATUS(creel_cache_create(&cache, cases[i].type, &options), cases[i].status);
        REQUIRE_STATUS(creel_lazy_create(&lazy, cases[i].type, load_nothing, NULL), cases[i].status);
        REQUIRE(dict == (void *)&marker && cache == (void *)&marker && lazy == (void *)&marker);
    }
}
