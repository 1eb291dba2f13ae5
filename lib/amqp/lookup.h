/* Finds a broker's addresses, within a deadline. */
#ifndef CREEL_LIB_AMQP_LOOKUP_H
#define CREEL_LIB_AMQP_LOOKUP_H

#include "amqp/settings.h"
#include "amqp/waker.h"

#include <netdb.h>

/* Gives a list for freeaddrinfo, or NULL and a problem. */
struct addrinfo *creel_amqp_look_up(const creel_amqp_url *url, creel_amqp_waker *waker, int64_t deadline,
                                    creel_amqp_problem *problem);

#endif
