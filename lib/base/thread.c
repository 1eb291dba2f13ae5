#include "base/thread.h"

CREEL_THREAD_LOCAL struct creel_thread creel_self;
