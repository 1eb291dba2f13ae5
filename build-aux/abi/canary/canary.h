/* The interface of a tiny library, which abi.sh changes in many ways to show that it judges each rightly. */
#include <stddef.h>

typedef enum creel_colour { CREEL_RED, CREEL_GREEN /* more colours */ } creel_colour;

typedef struct creel_point {
    int x, y;
    /* more coordinates */
} creel_point;

typedef struct creel_options {
    long width;
    int (*notify)(void *ctx);
    char flag;
    /* more options */
} creel_options;

extern const creel_point creel_origin;
creel_colour creel_paint(const creel_point *point, int coats);
int creel_open_sized(const creel_options *options, size_t options_size);
