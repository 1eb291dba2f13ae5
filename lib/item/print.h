/* Printing bytes so that they stay text. Both return a negative number on failure. */
#ifndef CREEL_LIB_ITEM_PRINT_H
#define CREEL_LIB_ITEM_PRINT_H

#include <stdio.h>

int creel_print_quoted(FILE *out, const void *data, size_t size);
int creel_print_hex(FILE *out, const void *data, size_t size);

#endif
