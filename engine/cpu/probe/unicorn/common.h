/* What every file of the probes uses. The build adds the enums of ../../stops.py, as macros:
 * REASON_, ROLE_, WATCH_, ALLOCATOR_, DETAIL_ and ROWS_.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_BITS 12
#define PAGE_BYTES (1u << PAGE_BITS)
#define PAGE_OFFSET(address) ((address) & (PAGE_BYTES - 1))
#define PAGE_START(address) ((address) & ~(uint64_t)(PAGE_BYTES - 1))

/* AArch64 ignores the top byte, and no other ISA's addresses reach it. */
static inline uint64_t untagged(uint64_t address)
{
    return address << 8 >> 8;
}

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define INLINE static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* The same bits as another type. */
#define AS(Type, value) ((union { __typeof__(value) from; Type to; }){value}).to
/* Hidden, so that other files reach it without the global offset table. */
#define GLOBAL extern __attribute__((visibility("hidden")))

/* The probes have no way to go on without memory. */
static inline void *allocate(size_t bytes)
{
    return calloc(1, bytes) ?: (abort(), NULL);
}

static inline void *reallocate(void *old, size_t bytes)
{
    return realloc(old, bytes) ?: (abort(), NULL);
}
