#ifndef TESTS_TASKS_INVARIANTS_H
#define TESTS_TASKS_INVARIANTS_H

#include <creel/group.h>

/* Requires all that must hold whenever the pool's mutex is free. Other threads may be using the pool. */
void require_sound_pool(creel_pool *pool);
void require_sound_group(creel_group *group);

#endif
