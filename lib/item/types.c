/* The built-in item types. */
#include "base/memory.h"
#include "item/print.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_int(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    return ORDER(*(const int *)a, *(const int *)b);
}

static int print_int(FILE *out, const void *item, void *ctx)
{
    (void)ctx;
    return fprintf(out, "%d", *(const int *)item);
}

static int compare_int64(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static int print_int64(FILE *out, const void *item, void *ctx)
{
    (void)ctx;
    return fprintf(out, "%" PRId64, *(const int64_t *)item);
}

/* A total order, which sorting needs: NaNs equal each other and come last. */
static int compare_double(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return isunordered(x, y) ? ORDER(isunordered(x, x), isunordered(y, y)) : ORDER(x, y);
}

/* With as many digits as it takes to read back the same number, and with a point in every locale. */
static int print_double(FILE *out, const void *item, void *ctx)
{
    (void)ctx;
    const double value = *(const double *)item;
    char text[32 + MB_LEN_MAX];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        if (snprintf(text, sizeof text, "%.*g", digits, value) < 0)
            return -1;
        if ((double)strtod(text, NULL) == value)
            break;
    }
    /* The locale's decimal separator, which may take several bytes, follows the leading digits. */
    const size_t whole = strspn(text, "-0123456789");
    const char *rest = text + whole;
    if (!__builtin_isfinite(value) || *rest == '\0' || *rest == 'e')
        return fputs(text, out);
    return fprintf(out, "%.*s.%s", (int)whole, text, rest + strcspn(rest, "0123456789"));
}

static int compare_pointer(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    return ORDER((uintptr_t)(*(void *const *)a), (uintptr_t)(*(void *const *)b));
}

static int print_pointer(FILE *out, const void *item, void *ctx)
{
    (void)ctx;
    const void *pointer = *(void *const *)item;
    return pointer ? fprintf(out, "0x%" PRIxPTR, (uintptr_t)pointer) : fputs("NULL", out);
}

static bool copy_string(void *item, void *ctx)
{
    (void)ctx;
    char **text = item;
    if (!*text)
        return true;
    const size_t size = strlen(*text) + 1;
    char *copy = creel_alloc_users(size);
    if (copy)
        *text = memcpy(copy, *text, size);
    return copy != NULL;
}

static void drop_string(void *item, void *ctx)
{
    (void)ctx;
    creel_free_users(*(char **)item);
}

/* NULL comes first. */
static int compare_string(const void *a, const void *b, void *ctx)
{
    const char *x = *(char *const *)a;
    const char *y = *(char *const *)b;
    return x && y ? strcmp(x, y) : compare_pointer(a, b, ctx);
}

static int print_string(FILE *out, const void *item, void *ctx)
{
    const char *text = *(char *const *)item;
    return text ? creel_print_quoted(out, text, strlen(text)) : print_pointer(out, item, ctx);
}

static bool copy_box(void *item, void *ctx)
{
    (void)ctx;
    creel_box_retain(*(void **)item);
    return true;
}

static void drop_box(void *item, void *ctx)
{
    (void)ctx;
    creel_box_release(*(void **)item);
}

const creel_type creel_type_int = {.size = sizeof(int), .compare = compare_int, .print = print_int};
const creel_type creel_type_int64 = {.size = sizeof(int64_t), .compare = compare_int64, .print = print_int64};
const creel_type creel_type_double = {
    .size = sizeof(double), .compare = compare_double, .print = print_double};
const creel_type creel_type_pointer = {
    .size = sizeof(void *), .compare = compare_pointer, .print = print_pointer};
const creel_type creel_type_string = {.size = sizeof(char *),
                                      .copy = copy_string,
                                      .drop = drop_string,
                                      .compare = compare_string,
                                      .print = print_string};
const creel_type creel_type_box = {.size = sizeof(void *),
                                   .copy = copy_box,
                                   .drop = drop_box,
                                   .compare = compare_pointer,
                                   .print = print_pointer};
