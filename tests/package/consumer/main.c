/* Another project's program: one thread hands a number to another. */
#include <creel.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *produce(void *queue)
{
    const int answer = 42;
    if (creel_queue_put(queue, &answer, CREEL_FOREVER) != CREEL_OK)
        abort();
    return NULL;
}

int main(void)
{
    creel_queue *queue;
    pthread_t producer;
    int answer;
    if (creel_queue_create(&queue, &creel_type_int, NULL) != CREEL_OK ||
        pthread_create(&producer, NULL, produce, queue) != 0 ||
        creel_queue_get(queue, &answer, CREEL_FOREVER) != CREEL_OK)
        return EXIT_FAILURE;
    pthread_join(producer, NULL);
    creel_queue_destroy(queue);
    printf("creel %s: %d\n", creel_version(), answer);
    return EXIT_SUCCESS;
}
