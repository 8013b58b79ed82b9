/* Does what strict mode forbids, each in a function of its own, and much that it allows. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static char bytes[64];

APART static void save_settings(void)
{
    int fd = creat("settings", 0600);
    for (int i = 0; i < 3; i++)
        write(fd, "abcd", 4);
    close(fd);
}

APART static void load_settings(void)
{
    FILE *file = fopen("settings", "r");
    fgetc(file);
    fclose(file);
}

APART static void forget_descriptor(void) { open("settings", O_RDONLY); }
APART static void remove_settings(void) { unlink("settings"); }

/* To a socket of its own. */
APART static void send_report(void)
{
    struct sockaddr_in to = {AF_INET, htons(4242), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    bind(fd, (struct sockaddr *)&to, sizeof to);
    connect(fd, (struct sockaddr *)&to, sizeof to);
    send(fd, "x", 1, 0);
    close(fd);
}

static void *in_background(void *unused)
{
    save_settings();
    load_settings();
    forget_descriptor();
    return NULL;
}

APART static void harmless(void)
{
    int ends[2], fd = open("/proc/self/stat", O_RDONLY);
    read(fd, bytes, sizeof bytes);
    close(fd);
    write(fd = open("/dev/null", O_WRONLY), bytes, 1);
    close(fd);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    write(ends[0], bytes, 1);
    read(ends[1], bytes, 1);
    close(ends[0]);
    close(ends[1]);
    pthread_t thread;
    pthread_create(&thread, NULL, in_background, NULL);
    pthread_join(thread, NULL);
    write(1, "harmless\n", 9);
}

APART static void start_up(void)
{
    save_settings();
    load_settings();
    write(1, "started\n", 8);
}

int main(void)
{
    harmless();
    start_up();
    send_report();
    forget_descriptor();
    remove_settings();
    write(1, "done\n", 5);
}
