/* The exchanges that begin and end a connection's work. Each gives false if there is a problem. */
#ifndef CREEL_LIB_AMQP_SESSION_H
#define CREEL_LIB_AMQP_SESSION_H

#include "amqp/connection.h"

/* `name` is what the broker's tools show for the connection. */
bool creel_amqp_log_in(creel_amqp_connection *connection, const creel_amqp_url *url, unsigned heartbeat_s,
                       const char *name);
/* Also allows the broker a generous time for this, and for the calls that set the channel up. */
bool creel_amqp_open_channel(creel_amqp_connection *connection);
bool creel_amqp_close_channel(creel_amqp_connection *connection);
/* Forgets the problem with which the broker has closed the channel, and opens another. */
bool creel_amqp_reopen_channel(creel_amqp_connection *connection);
/* Makes the queue and its dead-letter queue, or checks that they have these settings. */
bool creel_amqp_declare_queues(creel_amqp_connection *connection, const creel_amqp_settings *settings);
/* Sends a declare that makes nothing. The reply has the queue's length, or closes the channel. */
void creel_amqp_ask_about_queue(creel_amqp_connection *connection, const char *queue);
/* Asks, waits for the reply, and sets `may_inspect`. A refusal for lack of permission is no problem. */
bool creel_amqp_inspect_queue(creel_amqp_connection *connection, const char *queue, uint32_t *length);
/* Closes the channel and the connection in good order. */
void creel_amqp_log_out(creel_amqp_connection *connection);

#endif
