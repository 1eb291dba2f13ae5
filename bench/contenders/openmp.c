/* The compiler's OpenMP, at each of its schedules. */
#include "contender.h"

enum schedule { STATIC, GUIDED, DYNAMIC };

static int team_size;
static enum schedule chosen;

static void *create(size_t threads, int setting)
{
    team_size = (int)threads;
    chosen = (enum schedule)setting;
    return &team_size;
}

static void run(UNUSED void *pool, const struct loop *shared)
{
    const struct loop loop = *shared;
    /* NOLINTNEXTLINE(bugprone-branch-clone): the pragmas differ */
    if (chosen == STATIC) {
#pragma omp parallel for num_threads(team_size) firstprivate(loop) schedule(static)
        for (size_t i = 0; i < loop.count; i++)
            loop_item(&loop, i);
    } else if (chosen == GUIDED) {
#pragma omp parallel for num_threads(team_size) firstprivate(loop) schedule(guided)
        for (size_t i = 0; i < loop.count; i++)
            loop_item(&loop, i);
    } else {
#pragma omp parallel for num_threads(team_size) firstprivate(loop) schedule(dynamic, loop.count / 128 + 1)
        for (size_t i = 0; i < loop.count; i++)
            loop_item(&loop, i);
    }
}

static const struct loop_calls calls = {create, run};

static const struct contender contenders[] = {
    {"openmp", LOOP, STATIC, "static", .loop = &calls},
    {"openmp", LOOP, GUIDED, "guided", .loop = &calls},
    {"openmp", LOOP, DYNAMIC, "dynamic", .loop = &calls},
    {0},
};

int main(void)
{
    return serve(contenders, "");
}
