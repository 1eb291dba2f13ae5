/* The handles that are open, so that a forked child can be made to let go of their descriptors. */
#ifndef CREEL_LIB_MAILBOX_REGISTRY_H
#define CREEL_LIB_MAILBOX_REGISTRY_H

#include "mailbox/operations.h"

/* libcreel exports only its public calls, so libcreel-amqp is built with a registry of its own. That one has
 * other names, or the two static archives would clash. */
#ifdef CREEL_BUILDING_AMQP
#define creel_mailbox_register creel_amqp_register
#define creel_mailbox_unregister creel_amqp_unregister
#define creel_mailbox_block_forks creel_amqp_block_forks
#define creel_mailbox_allow_forks creel_amqp_allow_forks
#endif

/* Call it before opening any descriptor, once `drop_inherited` is safe to run. False means no memory. */
bool creel_mailbox_register(creel_mailbox *mailbox, const creel_mailbox_operations *operations);
/* Call it after closing the descriptors. */
void creel_mailbox_unregister(creel_mailbox *mailbox);

/* No fork happens between these two. Open or close a descriptor there, and store it in the handle, so that
 * `drop_inherited` always knows what the child has. The code between must be short, and not be cancelled. */
void creel_mailbox_block_forks(const creel_mailbox *mailbox);
void creel_mailbox_allow_forks(const creel_mailbox *mailbox);

#endif
