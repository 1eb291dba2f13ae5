/* Every difference between systems. No other file asks which system it is on: it tests one of the CREEL_HAS_
 * macros, which are 0 or 1, and has a portable path for 0. Nothing here needs configure.
 *
 * Defining CREEL_PORTABLE, as configure's --enable-portable does, takes every portable path on Linux. */
#ifndef CREEL_LIB_BASE_SYSTEM_H
#define CREEL_LIB_BASE_SYSTEM_H

#ifdef CREEL_CONFIGURED
#include "config.h"
#endif

#include <limits.h> /* which defines __GLIBC__ */

#if defined __linux__ && !defined CREEL_PORTABLE
#define CREEL_LINUX_CALLS 1
#else
#define CREEL_LINUX_CALLS 0
#endif

#define CREEL_HAS_AFFINITY CREEL_LINUX_CALLS     /* sched_getaffinity and sched_getcpu */
#define CREEL_HAS_BOOT_CLOCK CREEL_LINUX_CALLS   /* CLOCK_BOOTTIME */
#define CREEL_HAS_COARSE_CLOCK CREEL_LINUX_CALLS /* CLOCK_MONOTONIC_COARSE and CLOCK_REALTIME_COARSE */
#define CREEL_HAS_EVENTFD CREEL_LINUX_CALLS      /* or else a pipe */
#define CREEL_HAS_FUTEX CREEL_LINUX_CALLS        /* or else pthread mutexes, and polling between processes */
#define CREEL_HAS_GETRANDOM CREEL_LINUX_CALLS    /* and getauxval; or else getentropy */
#define CREEL_HAS_STACK_BOUNDS CREEL_LINUX_CALLS /* pthread_getattr_np */
#define CREEL_HAS_TIMERFD CREEL_LINUX_CALLS      /* or else a kqueue, if there is one */
/* Mach-O puts an underscore before each name, and will not link with a weak reference left undefined. So
 * elsewhere ThreadSanitizer's functions are found with dlsym. */
#define CREEL_HAS_WEAK_REFERENCES CREEL_LINUX_CALLS

/* These two have no portable path, so CREEL_PORTABLE leaves them on. A mailbox file needs
 * open-file-description locks, O_TMPFILE, and atomic words that are stored as the format's are. */
#ifdef __linux__
#define CREEL_HAS_CGROUPS 1
#else
#define CREEL_HAS_CGROUPS 0
#endif
#if defined __linux__ && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&                                        \
    defined __GCC_HAVE_SYNC_COMPARE_AND_SWAP_8
#define CREEL_HAS_MAILBOX_FILES 1
#else
#define CREEL_HAS_MAILBOX_FILES 0
#endif

/* Windows has pthreads through MinGW, but no fork, signal masks, pipes to poll, sysconf, dlsym or symbol
 * visibility, and its free cannot take an aligned block. */
#ifdef _WIN32
#define CREEL_HAS_UNIX 0
#define CREEL_HIDDEN
#define CREEL_LOCK_STREAM _lock_file
#define CREEL_UNLOCK_STREAM _unlock_file
#else
#define CREEL_HAS_UNIX 1
#define CREEL_HIDDEN __attribute__((visibility("hidden")))
#define CREEL_LOCK_STREAM flockfile
#define CREEL_UNLOCK_STREAM funlockfile
#endif

#if defined __APPLE__ || defined __FreeBSD__
#define CREEL_HAS_KQUEUE 1
#else
#define CREEL_HAS_KQUEUE 0
#endif

/* A condition variable cannot follow the monotonic clock on macOS or Windows, but can wait for a length of
 * time. */
#if defined __APPLE__ || defined _WIN32
#define CREEL_HAS_CONDATTR_SETCLOCK 0
#else
#define CREEL_HAS_CONDATTR_SETCLOCK 1
#endif

/* On macOS a thread can name only itself. */
#ifdef __APPLE__
#define CREEL_HAS_NAMING_OF_OTHER_THREADS 0
#define CREEL_NAME_THREAD(id, name) pthread_setname_np(name)
#elif defined __NetBSD__
#define CREEL_HAS_NAMING_OF_OTHER_THREADS 1
#define CREEL_NAME_THREAD(id, name) pthread_setname_np(id, "%s", (void *)(name))
#else
#define CREEL_HAS_NAMING_OF_OTHER_THREADS 1
#define CREEL_NAME_THREAD(id, name) pthread_setname_np(id, name)
#endif

#if CREEL_LINUX_CALLS && defined __GLIBC__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 230
#define CREEL_HAS_SEM_CLOCKWAIT 1
#else
#define CREEL_HAS_SEM_CLOCKWAIT 0
#endif

#if __has_include(<valgrind/helgrind.h>)
#define CREEL_HAS_VALGRIND 1
#else
#define CREEL_HAS_VALGRIND 0
#endif

#if CREEL_HAS_FUTEX && !defined CREEL_DISABLE_FAST_MUTEX
#define CREEL_HAS_FAST_MUTEX 1
#else
#define CREEL_HAS_FAST_MUTEX 0
#endif

/* The monotonic clocks of macOS and Windows are coarse, so two readings are often equal. */
#if defined __APPLE__ || defined _WIN32 || defined CREEL_PORTABLE
#define CREEL_CLOCK_STEP_NS 1000
#else
#define CREEL_CLOCK_STEP_NS 1
#endif

/* The initial-exec model makes a thread's state one load away instead of a call. It takes static TLS, of
 * which glibc keeps a little for dlopen and seldom gets it back, so only the shared library uses it: an
 * archive may end up in a plugin that is loaded again and again. Libtool defines PIC for the shared library's
 * objects. */
#if defined __GLIBC__ && defined PIC && defined CREEL_PIC_MEANS_SHARED
#define CREEL_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define CREEL_THREAD_LOCAL _Thread_local
#endif

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define CREEL_LITTLE_ENDIAN_32(word) (word)
#define CREEL_LITTLE_ENDIAN_64(word) (word)
#else
#define CREEL_LITTLE_ENDIAN_32(word) __builtin_bswap32(word)
#define CREEL_LITTLE_ENDIAN_64(word) __builtin_bswap64(word)
#endif

#endif
