#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread long mine;
static long total;
static volatile sig_atomic_t caught;

static void *count(void *step)
{
    for (int i = 0; i < 50000; i++) {
        pthread_mutex_lock(&lock);
        total += (long)step;
        pthread_mutex_unlock(&lock);
        mine += (long)step;
    }
    return (void *)mine;
}

static void handle(int number)
{
    caught = number == SIGUSR1;
}

int main(void)
{
    pthread_t threads[3];
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, count, (void *)(i + 1));
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        printf("%ld ", (long)result);
    }
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    printf("%ld %d %.10f\n", total, caught, cbrt(total));
    fflush(stdout);
    if (fork() == 0)
        _exit(11);
    int status;
    wait(&status);
    return WEXITSTATUS(status);
}
