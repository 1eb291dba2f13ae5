/* /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says where that
 * group's folder is. See cgroups(7) and proc(5). A system may have both versions mounted, but only one of
 * them then has the files of the cpu controller. */
#include "base/cgroup.h"

#include "base/cancel.h"
#include "base/descriptor.h"

#if CREEL_HAS_CGROUPS

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CGROUP_PATH_SIZE = 4096 };

static FILE *open_in_folder(const char *folder, const char *name)
{
    char path[CGROUP_PATH_SIZE];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return NULL;
    const int fd = creel_descriptor_above_standard(open(path, O_RDONLY | O_CLOEXEC));
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file && fd >= 0)
        close(fd);
    return file;
}

/* The number at `index` in the file's first line, or 0. */
static long long read_cgroup_number(const char *folder, const char *name, int index)
{
    FILE *file = open_in_folder(folder, name);
    if (!file)
        return 0;
    char line[64];
    long long number = 0;
    for (char *rest = fgets(line, sizeof line, file); rest && index >= 0; index--)
        number = strtoll(rest, &rest, 10);
    fclose(file);
    return number;
}

/* For no limit, version 1 has a quota of -1 and version 2 has "max". */
static unsigned quota_of_folder(const char *folder, bool is_v2)
{
    const long long quota = read_cgroup_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return UINT_MAX;
    const long long period = read_cgroup_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2);
    return period > 0 && quota / period < INT_MAX ? (unsigned)((quota - 1) / period + 1) : UINT_MAX;
}

static bool lists_cpu_controller(char *list)
{
    for (const char *name; (name = strsep(&list, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* mountinfo writes a space, tab, newline or backslash as a backslash and three octal digits. */
static const char *unescape_mount_path(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* A line of mountinfo is "ID PARENT DEVICE TOP POINT ... - TYPE SOURCE OPTIONS". TOP is the group that shows
 * at POINT, which in a container is often not the hierarchy's root. */
static unsigned quota_in_mount(const char *root, char *line, const char *group, bool is_v2)
{
    const char *type = is_v2 ? " - cgroup2 " : " - cgroup ";
    if (!strstr(line, type) || (!is_v2 && !lists_cpu_controller(strrchr(line, ' ') + 1)))
        return UINT_MAX;
    char *fields[5];
    for (size_t i = 0; i < 5; i++)
        if (!(fields[i] = strsep(&line, " ")))
            return UINT_MAX;
    const char *top = unescape_mount_path(fields[3]), *point = unescape_mount_path(fields[4]);
    const size_t shared = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, shared) != 0 || (group[shared] != '/' && group[shared] != '\0'))
        return UINT_MAX;
    /* A group outside the process's cgroup namespace has a name that starts with "/..". */
    const char *below = strcmp(group, "/") == 0 ? "" : group + shared;
    char folder[CGROUP_PATH_SIZE];
    if (strcmp(below, "/..") == 0 || strncmp(below, "/../", 4) == 0 ||
        snprintf(folder, sizeof folder, "%s%s%s", root, point, below) >= (int)sizeof folder)
        return UINT_MAX;
    size_t least = quota_of_folder(folder, is_v2);
    for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(point), '/'));) {
        *slash = '\0';
        least = creel_min(least, quota_of_folder(folder, is_v2));
    }
    return (unsigned)least;
}

static bool read_proc_line(FILE *file, char **line, size_t *size)
{
    if (getline(line, size, file) < 0)
        return false;
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

/* `membership` is "ID:CONTROLLERS:GROUP", and version 2 lists no controllers. */
static unsigned quota_in_hierarchy(const char *root, char *membership)
{
    strsep(&membership, ":");
    char *controllers = strsep(&membership, ":");
    if (!membership || (*controllers && !lists_cpu_controller(controllers)))
        return UINT_MAX;
    FILE *mounts = open_in_folder(root, "proc/self/mountinfo");
    if (!mounts)
        return UINT_MAX;
    size_t least = UINT_MAX, size = 0;
    char *line = NULL;
    while (read_proc_line(mounts, &line, &size))
        least = creel_min(least, quota_in_mount(root, line, membership, !*controllers));
    free(line);
    fclose(mounts);
    return (unsigned)least;
}

unsigned creel_cgroup_cpus(const char *root)
{
    const int error = errno;
    const creel_cancel_state state = creel_cancel_defer();
    size_t least = UINT_MAX, size = 0;
    FILE *groups = open_in_folder(root, "proc/self/cgroup");
    if (groups) {
        char *line = NULL;
        while (read_proc_line(groups, &line, &size))
            least = creel_min(least, quota_in_hierarchy(root, line));
        free(line);
        fclose(groups);
    }
    creel_cancel_restore(state);
    errno = error;
    return (unsigned)least;
}

#else

unsigned creel_cgroup_cpus(const char *root)
{
    (void)root;
    return UINT_MAX;
}

#endif
