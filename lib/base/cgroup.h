/* The CPU quota that Linux's control groups put on this process, as a container's CPU limit does. */
#ifndef CREEL_LIB_BASE_CGROUP_H
#define CREEL_LIB_BASE_CGROUP_H

/* The least quota of the process's group and of the ancestors that it can see, in CPUs, rounded up. UINT_MAX
 * if there is none, or it cannot be read. `root` goes before each file's name, and is "" except in tests.
 * Not a cancellation point, and errno is kept. */
unsigned creel_cgroup_cpus(const char *root);

#endif
