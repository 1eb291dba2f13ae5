/* Gives a new dead mailbox the readers and writers of the mailbox that it serves.
 *
 * Only root can give a file away, and only a member can give it to a group. An owner or a group that cannot
 * be kept is named in the new file's access control list instead. Linux stores that list as an extended
 * attribute: a version, and then entries in order of tag and id, all little-endian, as a mailbox's machine
 * is. */
#include "work.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#define ACL_NAME "system.posix_acl_access"
#define GET_ACL(fd, value, size) fgetxattr(fd, ACL_NAME, value, size)
#define SET_ACL(fd, value, size) fsetxattr(fd, ACL_NAME, value, size, 0)
#else
#define GET_ACL(fd, value, size) ((void)(fd), (void)(value), (void)(size), errno = ENOTSUP, -1)
#define SET_ACL GET_ACL
#endif

enum { OWNER = 1, USER = 2, OWN_GROUP = 4, GROUP = 8, MASK = 16, OTHERS = 32 };
enum { READ = 4, READ_WRITE = 6, ACL_VERSION = 2, MOST_ENTRIES = 512, ADDED_ENTRIES = 3 };

struct entry {
    uint16_t tag, rights;
    uint32_t id; /* of a USER or a GROUP; otherwise UINT32_MAX */
};

struct acl {
    struct {
        uint32_t version;
        struct entry entries[MOST_ENTRIES + ADDED_ENTRIES];
    } stored;
    size_t count;
    uint32_t uid, gid;
};

static struct entry *find_entry(struct acl *acl, uint16_t tag, uint32_t id)
{
    for (struct entry *entry = acl->stored.entries; entry < acl->stored.entries + acl->count; entry++)
        if (entry->tag == tag && entry->id == id)
            return entry;
    return NULL;
}

static uint16_t rights_of(struct acl *acl, uint16_t tag)
{
    const struct entry *entry = find_entry(acl, tag, UINT32_MAX);
    return entry ? entry->rights : READ_WRITE;
}

static void set_entry(struct acl *acl, uint16_t tag, uint32_t id, unsigned rights)
{
    struct entry *entry = find_entry(acl, tag, id);
    if (!entry)
        entry = &acl->stored.entries[acl->count++];
    *entry = (struct entry){tag, (uint16_t)(rights & READ_WRITE), id};
}

/* Reads a file's list, or makes one from its mode. Each entry keeps only what the mask allows. */
static bool read_acl(int fd, struct acl *acl)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return false;
    *acl = (struct acl){.stored.version = ACL_VERSION, .uid = about.st_uid, .gid = about.st_gid};
    const ssize_t size = GET_ACL(fd, &acl->stored, sizeof acl->stored - ADDED_ENTRIES * sizeof(struct entry));
    if (size < 0 && errno != ENODATA && errno != ENOTSUP)
        return false;
    acl->count = size < 0 ? 0 : (size_t)size / sizeof(struct entry);
    if (acl->count == 0)
        set_entry(acl, OWN_GROUP, UINT32_MAX, about.st_mode >> 3);
    const uint16_t mask = rights_of(acl, MASK) & READ_WRITE;
    for (size_t i = 0; i < acl->count; i++)
        acl->stored.entries[i].rights &= mask;
    set_entry(acl, OWNER, UINT32_MAX, about.st_mode >> 6);
    set_entry(acl, OTHERS, UINT32_MAX, about.st_mode);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->tag != b->tag ? a->tag - b->tag : (a->id > b->id) - (a->id < b->id);
}

/* Without lists, those who are named in it go without, and nobody gains. */
static bool write_acl(int fd, struct acl *acl)
{
    unsigned mask = 0;
    bool has_names = false;
    for (size_t i = 0; i < acl->count; i++) {
        const struct entry *entry = &acl->stored.entries[i];
        has_names |= entry->tag == USER || entry->tag == GROUP;
        mask |= entry->tag & (USER | OWN_GROUP | GROUP) ? entry->rights : 0U;
    }
    if (has_names)
        set_entry(acl, MASK, UINT32_MAX, mask);
    qsort(acl->stored.entries, acl->count, sizeof(struct entry), compare_entries);
    /* This sets the mode too, and replaces any list that the file inherited from its folder. */
    if (SET_ACL(fd, &acl->stored, sizeof acl->stored.version + acl->count * sizeof(struct entry)) == 0)
        return true;
    return errno == ENOTSUP &&
           fchmod(fd, (mode_t)(rights_of(acl, OWNER) << 6 | rights_of(acl, OWN_GROUP) << 3 |
                               rights_of(acl, OTHERS))) == 0;
}

bool copy_access(int from, int to)
{
    struct acl acl;
    if (!read_acl(from, &acl))
        return false;
    if (fchown(to, (uid_t)-1, acl.gid) != 0) {
        /* The new file's own group may have any members, so it gets only what both kinds of user had. */
        const unsigned group = rights_of(&acl, OWN_GROUP), others = rights_of(&acl, OTHERS);
        if (group != others && errno == EPERM)
            set_entry(&acl, GROUP, acl.gid, group);
        set_entry(&acl, OWN_GROUP, UINT32_MAX, group & others);
    }
    if (fchown(to, acl.uid, (gid_t)-1) != 0) {
        if (acl.uid != 0 && errno == EPERM)
            set_entry(&acl, USER, acl.uid, rights_of(&acl, OWNER));
        set_entry(&acl, OWNER, UINT32_MAX, READ_WRITE);
    }
    return write_acl(to, &acl);
}

static bool lets_read(struct acl *acl, uint16_t tag, uint32_t id)
{
    if (tag == USER && (id == acl->uid || id == 0))
        return true;
    const struct entry *entry = find_entry(acl, tag, id);
    if (entry && (entry->rights & READ))
        return true;
    if (tag == GROUP && id == acl->gid)
        return rights_of(acl, OWN_GROUP) & READ;
    return !entry && (rights_of(acl, OTHERS) & READ);
}

bool has_other_readers(int file, int model)
{
    struct acl ours, theirs;
    if (!read_acl(file, &ours) || !read_acl(model, &theirs))
        return true;
    for (size_t i = 0; i < ours.count; i++) {
        struct entry entry = ours.stored.entries[i];
        if (entry.tag == OWN_GROUP)
            entry = (struct entry){GROUP, entry.rights, ours.gid};
        if ((entry.tag & (USER | GROUP | OTHERS)) && (entry.rights & READ) &&
            !lets_read(&theirs, entry.tag, entry.id))
            return true;
    }
    return false;
}
