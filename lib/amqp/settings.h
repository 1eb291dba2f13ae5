/* The arguments of creel_amqp_open, checked and copied. They never change afterwards. */
#ifndef CREEL_LIB_AMQP_SETTINGS_H
#define CREEL_LIB_AMQP_SETTINGS_H

#include "amqp/problem.h"
#include "amqp/rabbit.h"

enum { CREEL_AMQP_NAME_MAX = 255 };

typedef struct amqp_connection_info creel_amqp_url;

typedef struct creel_amqp_settings {
    creel_amqp_options options; /* with the defaults filled in, and file names that point into `strings` */
    char queue[CREEL_AMQP_NAME_MAX + 1], dead_queue[CREEL_AMQP_NAME_MAX + 1];
    creel_amqp_url *urls; /* these point into `strings` too */
    size_t url_count;
    char *strings;
} creel_amqp_settings;

/* `settings` starts zeroed, and needs creel_amqp_settings_finish even after a failure. */
bool creel_amqp_settings_init(creel_amqp_settings *settings, const char *urls, const char *queue,
                              const creel_amqp_options *options, creel_amqp_problem *problem);
void creel_amqp_settings_finish(creel_amqp_settings *settings);

#endif
