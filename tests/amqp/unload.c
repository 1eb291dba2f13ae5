/* usage: unload LIBRARY
 * Unloads libcreel-amqp while a look-up is stuck, and then lets the look-up return into it. */
#include <creel/amqp.h>
#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static sem_t has_begun, may_return, has_ended;
static pthread_key_t ending;

static void note_end(void *semaphore)
{
    sem_post(semaphore);
}

/* It stands in for the C library's, so no name server is asked. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **addresses)
{
    (void)host, (void)port, (void)addresses;
    if (!(hints->ai_flags & AI_NUMERICHOST)) {
        pthread_setspecific(ending, &has_ended);
        sem_post(&has_begun);
        sem_wait(&may_return);
    }
    return EAI_NONAME;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library || sem_init(&has_begun, 0, 0) || sem_init(&may_return, 0, 0) || sem_init(&has_ended, 0, 0) ||
        pthread_key_create(&ending, note_end))
        return EXIT_FAILURE;
    __typeof__(creel_amqp_open_sized) *open_sized;
    *(void **)&open_sized = dlsym(library, "creel_amqp_open_sized");
    do {
        creel_mailbox *mailbox;
        if (open_sized(&mailbox, "amqp://stuck.invalid", "q", NULL, 0, creel_ms(50)) != CREEL_TIMEOUT)
            return EXIT_FAILURE;
    } while (sem_trywait(&has_begun) != 0);
    return dlclose(library) || sem_post(&may_return) || sem_wait(&has_ended) ? EXIT_FAILURE : EXIT_SUCCESS;
}
