/* Threads count a log's lines by URL, and a heat map is blurred. It has four faults. */
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, LINES = 2000, URLS = 1500, BUCKETS = 13, WIDTH = 1024, COLUMNS = 64 };

typedef struct Entry {
    struct Entry *next;
    char *url;
    long bytes;
} Entry;

static Entry *table[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char lines[LINES][80];
float heat[WIDTH][WIDTH], blurred[WIDTH][WIDTH];

static unsigned hash(const char *text)
{
    unsigned sum = 5381;
    while (*text)
        sum = sum * 33 + *text++;
    return sum;
}

static void lower(char *text)
{
    for (size_t i = 0; i < strlen(text); i++) /* fault: lower */
        text[i] = tolower(text[i]);
}

static Entry *lookup(const char *url)
{
    Entry **bucket = &table[hash(url) % BUCKETS];
    for (Entry *entry = *bucket; entry; entry = entry->next)
        if (!strcmp(entry->url, url)) /* fault: lookup */
            return entry;
    Entry *entry = malloc(sizeof *entry);
    *entry = (Entry){*bucket, strdup(url)};
    return *bucket = entry;
}

static void handle(const char *line)
{
    char url[80];
    long bytes;
    sscanf(line, "%*s %79s %*d %ld", url, &bytes); /* fault: handle */
    lower(url);
    pthread_mutex_lock(&lock);
    lookup(url)->bytes += bytes;
    heat[hash(url) % WIDTH][bytes % COLUMNS]++;
    pthread_mutex_unlock(&lock);
}

static void *worker(void *first)
{
    for (long i = (long)first; i < LINES; i += THREADS)
        handle(lines[i]);
    return NULL;
}

static void blur(void)
{
    for (int x = 0; x < COLUMNS; x++)
        for (int y = 1; y < WIDTH - 1; y++)
            blurred[y][x] = heat[y - 1][x] + heat[y][x] + heat[y + 1][x]; /* fault: blur */
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < LINES; i++)
        sprintf(lines[i], "GET /API/v2/Customers/Accounts/%d/Orders 200 %d", i * 7919 % URLS, i);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, worker, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    blur();
}
