/* Uses libcreel-amqp in a way that needs no broker. */
#include <creel/amqp.h>

int main(void)
{
    creel_mailbox *mailbox;
    return creel_amqp_open(&mailbox, "not a URL", "jobs", NULL, CREEL_NOWAIT) != CREEL_INVALID;
}
