#include "item/mirror.h"

void creel_mirror_init(creel_mirror *mirror, const creel_type *type)
{
    const bool may_open = creel_type_is_plain(type) && !creel_host.detector;
    *mirror = (creel_mirror){.version = 1, .size = may_open ? (uint32_t)type->size : 0};
}

void creel_mirror_close(creel_mirror *mirror)
{
    if (creel_version_is_odd(&mirror->version))
        return;
    creel_version_begin_write(&mirror->version);
    creel_version_flush();
}

void creel_mirror_open(creel_mirror *mirror, const void *value, int64_t stamp)
{
    if (mirror->size == 0)
        return;
    mirror->stamp = stamp;
    CREEL_BEFORE_ATOMIC();
    creel_move((unsigned char *)mirror + offsetof(creel_mirror, value), value, mirror->size);
    creel_version_end_write(&mirror->version);
}

bool creel_mirror_finish(const creel_mirror *mirror, uint32_t seen, void *value)
{
    CREEL_ITEM_BUFFER(copy, mirror->size);
    creel_move(copy, (const unsigned char *)mirror + offsetof(creel_mirror, value), mirror->size);
    if (!creel_version_validate(&mirror->version, seen))
        return false;
    creel_move(value, copy, mirror->size);
    return true;
}
