/* Uses one allocator by its own entry points. Each function leaves what its name says. */
#include <new>
#include <stdlib.h>

#define FUNCTION extern "C" __attribute__((noipa))

static void *volatile kept;
static void *keep(void *pointer) { return kept = pointer; }

#if defined JEMALLOC
#include <jemalloc/jemalloc.h>

FUNCTION void none()
{
    sdallocx(keep(malloc(100)), 100, 0);
    dallocx(keep(rallocx(keep(mallocx(200, MALLOCX_ALIGN(64))), 5000, 0)), 0);
    ::operator delete(keep(::operator new(300)), 300);
}
/* Its class of size has room for 1,010 bytes, but not for 9,000. */
FUNCTION void one()
{
    void *block = keep(mallocx(1000, MALLOCX_ZERO));
    if (xallocx(block, 1010, 0, 0) < 1010 || xallocx(block, 9000, 0, 0) >= 9000)
        abort();
}

#elif defined MIMALLOC
#include <mimalloc.h>

FUNCTION void none()
{
    mi_free_size(keep(mi_zalloc_aligned(100, 64)), 100);
    mi_free(keep(mi_reallocn(keep(mi_strdup("four")), 20, 10)));
    mi_heap_t *heap = mi_heap_new();
    keep(mi_heap_reallocn(heap, keep(mi_heap_calloc(heap, 3, 100)), 50, 100));
    mi_heap_set_default(heap);
    keep(malloc(400));
    mi_heap_destroy(heap);
}
/* The second heap may take the first's address, but not its block. */
FUNCTION void one()
{
    mi_heap_t *heap = mi_heap_new();
    void *block = keep(mi_heap_malloc(heap, 1000));
    mi_heap_delete(heap);
    mi_heap_destroy(mi_heap_new());
    if (!mi_expand(block, 1010) || mi_expand(block, 9000))
        abort();
}

#elif defined TCMALLOC
extern "C" void *tc_malloc_skip_new_handler(size_t), *tc_calloc(size_t, size_t),
    *tc_newarray_aligned(size_t, std::align_val_t), *tc_realloc(void *, size_t),
    tc_free_sized(void *, size_t), tc_delete(void *), tc_deletearray_aligned(void *, std::align_val_t);

FUNCTION void none()
{
    tc_free_sized(keep(tc_malloc_skip_new_handler(100)), 100);
    tc_delete(keep(tc_calloc(20, 10)));
    tc_deletearray_aligned(keep(tc_newarray_aligned(300, std::align_val_t(64))), std::align_val_t(64));
}
FUNCTION void one() { keep(tc_realloc(keep(malloc(1000)), 1010)); }

#else
/* Rust's way in, which has a fourth argument, and namesakes of tcmalloc's that are no allocator. */
alignas(16) static char pool[1 << 16];
static size_t used;
FUNCTION void *__rust_alloc(size_t size, size_t) { return pool + (used += size) - size; }
FUNCTION void *__rust_realloc(void *, size_t, size_t, size_t size) { return __rust_alloc(size, 1); }
FUNCTION void __rust_dealloc(void *block, size_t, size_t) { keep(block); }
FUNCTION void *tc_new(size_t) { return pool + 1; }

FUNCTION void none()
{
    __rust_dealloc(keep(__rust_alloc(100, 8)), 100, 8);
    keep(tc_new(200));
}
FUNCTION void one() { keep(__rust_realloc(keep(__rust_alloc(1000, 8)), 1000, 8, 1010)); }
#endif

int main()
{
    none();
    one();
    kept = NULL;
}
