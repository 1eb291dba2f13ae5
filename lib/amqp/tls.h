/* Sets up OpenSSL for one connection, and explains its failures. */
#ifndef CREEL_LIB_AMQP_TLS_H
#define CREEL_LIB_AMQP_TLS_H

#include "amqp/problem.h"

#include <openssl/ssl.h>

/* A client that accepts only a trusted certificate for `host`, or NULL and a problem. It reads the options'
 * files afresh, so a renewed certificate is used from the next connection on. */
SSL *creel_amqp_tls_new(const creel_amqp_options *options, const char *host, creel_amqp_problem *problem);

/* Explains the `result` of a call on `tls` that did not succeed: POLLIN or POLLOUT if it must wait for that,
 * or else 0 and a problem. */
int creel_amqp_tls_explain(SSL *tls, int result, creel_amqp_problem *problem);

#endif
