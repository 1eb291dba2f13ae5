/* creel: thread-safe containers, and the means to wait on them. See creel(7). */
#ifndef CREEL_H
#define CREEL_H

#include <creel/cache.h>
#include <creel/common.h>
#include <creel/counter.h>
#include <creel/deque.h>
#include <creel/dict.h>
#include <creel/event.h>
#include <creel/future.h>
#include <creel/group.h>
#include <creel/lazy.h>
#include <creel/limiter.h>
#include <creel/list.h>
#include <creel/lock.h>
#include <creel/mailbox.h>
#include <creel/pool.h>
#include <creel/queue.h>
#include <creel/semaphore.h>
#include <creel/tree.h>
#include <creel/typed.h>
#include <creel/watch.h>

#endif
