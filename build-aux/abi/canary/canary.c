#include "canary.h"

const creel_point creel_origin;

creel_colour creel_paint(const creel_point *point, int coats)
{
    return point && coats ? CREEL_RED : CREEL_GREEN;
}

int creel_open_sized(const creel_options *options, size_t options_size)
{
    return options && options_size;
}

/* more functions */
