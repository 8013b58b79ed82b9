#include <malloc.h>
#include <new>
#include <stdlib.h>

#define FUNCTION extern "C" __attribute__((noipa))

static void *volatile kept;
static void *keep(void *pointer) { return kept = pointer; }

FUNCTION void plain() { for (int i = 0; i < 1000; i++) free(keep(malloc(24))); }
FUNCTION void *wrapper(size_t size) { return malloc(size); }
FUNCTION void zeroed() { free(keep(calloc(10, 30))); free(keep(NULL)); }
FUNCTION void resized() { keep(realloc(keep(realloc(keep(realloc(keep(NULL), 10)), 5000)), 0)); }
FUNCTION void aligned()
{
    void *pointer;
    if (!posix_memalign(&pointer, 64, 100))
        free(keep(pointer));
    free(keep(aligned_alloc(64, 128)));
    free(keep(reallocarray(keep(NULL), 7, 11)));
}
FUNCTION void objects()
{
    delete (int *)keep(new int);
    delete[] (char *)keep(new (std::nothrow) char[50]);
}
FUNCTION void refused()
{
    volatile size_t huge = (size_t)-1 / 2 + 4096;
    keep(malloc(huge));
    kept = NULL;
}
FUNCTION void many()
{
    static void *all[5000];
    for (int i = 0; i < 5000; i++)
        all[i] = keep(malloc(1000));
    for (int i = 0; i < 5000; i++)
        free(all[i * 7 % 5000]);
    kept = NULL;
}

int main()
{
    plain();
    zeroed();
    resized();
    aligned();
    objects();
    refused();
    many();
    keep(wrapper(77));
}
