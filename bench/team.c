#include "team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

struct member {
    pthread_t thread;
    int64_t start, end;
};

static struct {
    _Alignas(CACHE_LINE) atomic_bool has_time; /* nothing on its line is written during a run */
    team_fn run;
    void *ctx;
    _Alignas(CACHE_LINE) pthread_barrier_t barrier;
    struct member members[MAX_THREADS];
} team;

static cpu_set_t allowed_cpus(void)
{
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    return allowed;
}

size_t team_cpu_count(void)
{
    cpu_set_t allowed = allowed_cpus();
    return (size_t)CPU_COUNT(&allowed);
}

struct ticks team_ticks(void)
{
    enum { FIELDS = 8 }; /* up to "steal" in proc(5) */
    char line[256];
    FILE *file = fopen("/proc/stat", "re");
    CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    struct ticks ticks = {0};
    char *field = line + strlen("cpu");
    for (int i = 0; i < FIELDS; i++) {
        ticks.stolen = strtoull(field, &field, 10);
        ticks.all += ticks.stolen;
    }
    return ticks;
}

static cpu_set_t cpu_for(size_t index)
{
    cpu_set_t allowed = allowed_cpus();
    size_t to_skip = index % team_cpu_count();
    size_t cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || to_skip-- > 0)
        cpu++;
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    CPU_SET(cpu, &chosen);
    return chosen;
}

void team_confine_to_one_cpu(void)
{
    cpu_set_t first = cpu_for(0);
    CHECK(sched_setaffinity(0, sizeof first, &first) == 0);
}

static void *run_member(void *argument)
{
    struct member *member = argument;
    pthread_barrier_wait(&team.barrier);
    member->start = clock_now();
    team.run((size_t)(member - team.members), team.ctx);
    member->end = clock_now();
    return NULL;
}

static void start_member(size_t index)
{
    cpu_set_t cpu = cpu_for(index);
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setaffinity_np(&attributes, sizeof cpu, &cpu) == 0);
    CHECK(pthread_create(&team.members[index].thread, &attributes, run_member, &team.members[index]) == 0);
    pthread_attr_destroy(&attributes);
}

int64_t team_run(size_t count, int64_t duration, team_fn run, void *ctx)
{
    team.run = run;
    team.ctx = ctx;
    atomic_store(&team.has_time, true);
    CHECK(pthread_barrier_init(&team.barrier, NULL, (unsigned)count + 1) == 0);
    for (size_t i = 0; i < count; i++)
        start_member(i);
    pthread_barrier_wait(&team.barrier);
    sleep_until(clock_now() + duration);
    atomic_store(&team.has_time, false);

    int64_t start = INT64_MAX;
    int64_t end = 0;
    for (struct member *member = team.members; member < team.members + count; member++) {
        CHECK(pthread_join(member->thread, NULL) == 0);
        start = member->start < start ? member->start : start;
        end = member->end > end ? member->end : end;
    }
    pthread_barrier_destroy(&team.barrier);
    return end - start;
}

bool team_has_time(void)
{
    return atomic_load_explicit(&team.has_time, memory_order_relaxed);
}

int64_t team_cpu_time(size_t index)
{
    clockid_t clock;
    struct timespec time;
    CHECK(pthread_getcpuclockid(team.members[index].thread, &clock) == 0);
    CHECK(clock_gettime(clock, &time) == 0);
    return time.tv_sec * SECOND + time.tv_nsec;
}
