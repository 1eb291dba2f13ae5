/* Finds a broker's addresses, within a deadline. */
#ifndef CREEL_LIB_AMQP_LOOKUP_H
#define CREEL_LIB_AMQP_LOOKUP_H

#include "amqp/settings.h"
#include "amqp/waker.h"

#include <netdb.h>

/* Call it before any look-up, in the thread that opens the handle. */
void creel_amqp_prepare_lookups(const creel_amqp_settings *settings);
/* Gives a list for freeaddrinfo, or NULL and a problem. */
struct addrinfo *creel_amqp_look_up(const creel_amqp_url *url, creel_amqp_waker *waker, int64_t deadline,
                                    creel_amqp_problem *problem);

#endif
