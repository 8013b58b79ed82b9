/* One mistake for each sanitizer, beside a thread that holds the only pointer to a block. */
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sem_t holding;
static void *volatile latest;
static volatile int shared = INT_MAX;

static void *hold(void *unused) {
    char *volatile block = malloc(555);
    sem_post(&holding);
    for (;;) pause();
    return block;
}

static void *race(void *unused) {
    shared = 1;
    return NULL;
}

int main(int count, char **words) {
    pthread_t thread;
    sem_init(&holding, 0, 0);
    pthread_create(&thread, NULL, hold, NULL);
    sem_wait(&holding);
    if (!strcmp(words[1], "leak")) for (int i = 0; i < 9; i++) latest = malloc(77);
    if (!strcmp(words[1], "overrun")) ((volatile char *)malloc(count))[count] = 0;
    if (!strcmp(words[1], "overflow")) shared += count;
    if (!strcmp(words[1], "race")) pthread_create(&thread, NULL, race, NULL), usleep(9999), race(NULL), pthread_join(thread, NULL);
    puts("end");
}
