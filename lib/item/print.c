#include "item/print.h"

static int print_escaped(FILE *out, unsigned char byte)
{
    switch (byte) {
    case '"':
    case '\\':
        return fprintf(out, "\\%c", byte);
    case '\n':
        return fputs("\\n", out);
    case '\r':
        return fputs("\\r", out);
    case '\t':
        return fputs("\\t", out);
    default:
        return byte >= ' ' && byte <= '~' ? fputc(byte, out) : fprintf(out, "\\x%02x", byte);
    }
}

int creel_print_quoted(FILE *out, const void *data, size_t size)
{
    int result = fputc('"', out);
    for (size_t i = 0; i < size && result >= 0; i++)
        result = print_escaped(out, ((const unsigned char *)data)[i]);
    return result < 0 ? result : fputc('"', out);
}

int creel_print_hex(FILE *out, const void *data, size_t size)
{
    int result = fputc('<', out);
    for (size_t i = 0; i < size && result >= 0; i++)
        result = fprintf(out, "%02x", ((const unsigned char *)data)[i]);
    return result < 0 ? result : fputc('>', out);
}
