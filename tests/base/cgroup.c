/* The CPU quota, read from a made-up /proc and /sys in a temporary folder. */
#include "base/cgroup.h"
#include "base/host.h"
#include "support/harness.h"

#if CREEL_HAS_CGROUPS

#include <creel/pool.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define V2_MOUNT "30 22 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V1_MOUNTS                                                                                            \
    "31 22 0:27 / /set rw - cgroup cgroup rw,cpuset\n"                                                       \
    "32 22 0:28 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"

enum { NAME_SIZE = 1024, MOST_FILES = 6 };

static char root[NAME_SIZE / 2];

static void make_root(void)
{
    const char *folder = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/creel-cgroup-XXXXXX", folder ? folder : "/tmp");
    REQUIRE(mkdtemp(root));
}

static int remove_entry(const char *name, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(name);
}

static void remove_root(void)
{
    REQUIRE_EQ(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void write_file(const char *name, const char *text)
{
    char path[NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static const struct {
    unsigned cpus;
    const char *groups, *mounts, *files[MOST_FILES][2];
} systems[] = {
    {2, "0::/\n", V2_MOUNT, {{"cg/cpu.max", "200000 100000\n"}}},
    {3, "0::/a", V2_MOUNT, {{"cg/a/cpu.max", "100001 50000"}}},
    {1, "0::/a\n", V2_MOUNT, {{"cg/a/cpu.max", "1000 100000\n"}}},
    {UINT_MAX, "0::/a\n", V2_MOUNT, {{"cg/a/cpu.max", "max 100000\n"}, {"cg/b/cpu.max", "1 1\n"}}},
    /* The least limit on the way up counts, wherever it is. */
    {4,
     "0::/a/b/c:d\n",
     V2_MOUNT,
     {{"cg/a/b/c:d/cpu.max", "8 1\n"}, {"cg/a/cpu.max", "4 1\n"}, {"cpu.max", "1 1\n"}}},
    {3, "0::/a/b:c\n", V2_MOUNT, {{"cg/a/b:c/cpu.max", "3 1\n"}, {"cg/a/cpu.max", "4 1\n"}}},
    /* Version 1, beside a version 2 that has no controllers. */
    {5,
     "3:cpuset:/b\n2:cpu,cpuacct:/a/b\n0::/\n",
     V2_MOUNT V1_MOUNTS,
     {{"cpu/a/b/cpu.cfs_quota_us", "-1\n"},
      {"cpu/a/cpu.cfs_quota_us", "450\n"},
      {"cpu/a/cpu.cfs_period_us", "100\n"},
      {"cpu/b/cpu.cfs_quota_us", "1\n"},
      {"cpu/b/cpu.cfs_period_us", "1\n"}}},
    /* A container with no cgroup namespace has its own group mounted. */
    {6,
     "1:cpu:/docker/x y\n",
     "9 8 0:1 /docker/x\\040y /my\\040cpu ro - cgroup cgroup rw,cpu\n",
     {{"my cpu/cpu.cfs_quota_us", "6\n"}, {"my cpu/cpu.cfs_period_us", "1\n"}}},
    /* The process is in neither of these groups. */
    {UINT_MAX,
     "0::/ab\n",
     "9 8 0:1 /a /cg ro - cgroup2 none rw\n",
     {{"cg/cpu.max", "1 1\n"}, {"cgb/cpu.max", "1 1\n"}}},
    {UINT_MAX, "0::/../a\n", V2_MOUNT, {{"cg/cpu.max", "1 1\n"}}},
    /* What makes no sense is no limit. */
    {UINT_MAX, "0::/a\n", V2_MOUNT, {{"cg/cpu.max", "1 0\n"}, {"cg/a/cpu.max", ""}}},
    {UINT_MAX, "\n:\n0::\n", "\n - cgroup2 \n", {{NULL}}},
};

TEST_EACH(the_quota_is_the_least_above_the_process, sizeof systems / sizeof *systems)
{
    make_root();
    REQUIRE_EQ(creel_cgroup_cpus(root), UINT_MAX);
    write_file("proc/self/cgroup", systems[_i].groups);
    write_file("proc/self/mountinfo", systems[_i].mounts);
    for (size_t i = 0; i < MOST_FILES && systems[_i].files[i][0]; i++)
        write_file(systems[_i].files[i][0], systems[_i].files[i][1]);
    const unsigned cpus = creel_cgroup_cpus(root);
    remove_root();
    REQUIRE_EQ(cpus, systems[_i].cpus);
}

static size_t default_threads(void)
{
    creel_pool *pool;
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_create(&pool, NULL));
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    creel_pool_destroy(pool);
    return stats.threads;
}

TEST(a_pool_and_the_decision_to_spin_follow_the_quota)
{
    const struct creel_host before = creel_host;
    make_root();
    creel_host.root = root;
    creel_learn_cpus();
    const unsigned allowed = creel_host.cpus;
    if (allowed == 1)
        test_skip("with one CPU, no quota can lower the count");
    write_file("proc/self/cgroup", "0::/\n");
    write_file("proc/self/mountinfo", V2_MOUNT);
    write_file("cg/cpu.max", "1000000 1\n");
    REQUIRE_EQ(default_threads(), allowed);
    write_file("cg/cpu.max", "50000 100000\n");
    REQUIRE_EQ(default_threads(), 1);
    creel_learn_cpus();
    REQUIRE(creel_host.cpus == 1 && !creel_host.spins && creel_count_cpus() == 1);
    creel_host = before;
    remove_root();
}

#endif
