#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Keeps a function out of line, so that it has its own name in a profile. */
#define NAMED __attribute__((noipa))

/* A job is about three million instructions. It checks its own result, and stores a figure. */
bool fft_job(uint32_t *figure);
bool sor_job(uint32_t *figure);
bool rsa_job(uint32_t *figure);
bool serialize_job(uint32_t *figure);
bool sort_job(uint32_t *figure);

/* runtime.c stands in for libc. */
enum {
    SYS_FORK = 2,
    SYS_WRITE = 4,
    SYS_EXECVE = 11,
    SYS_WAIT4 = 114,
    SYS_PRCTL = 172,
    SYS_EXIT_GROUP = 248,
    SYS_CLOCK_GETTIME = 263,
    SYS_CLOCK_NANOSLEEP = 265,
};
long system_call(long number, long a, long b, long c, long d);
_Noreturn void leave(int status);
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
bool same_text(const char *a, const char *b);
char *put_text(char *out, const char *text);
char *put_number(char *out, uint32_t number);
const char *take_number(const char *in, uint32_t *number);
uint32_t next_random(void);
