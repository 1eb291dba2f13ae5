/* Keeps a chain of callbacks, each called inside the one before, from overflowing the stack.
 *
 * Once a chain has used half of the stack that was left at its start, it goes on in a temporary thread, which
 * the first one joins. So each call still ends before its caller goes on, as it would not if it were queued
 * for later. To the library the two threads are one: the second has the first's locks, loads and tasks. */
#ifndef CREEL_LIB_SYNC_NEST_H
#define CREEL_LIB_SYNC_NEST_H

/* Calls `run` with cancellation and the stop event put off. If no thread can be started, it stays in this
 * one. */
void creel_nest(void (*run)(void *ctx), void *ctx);

#endif
