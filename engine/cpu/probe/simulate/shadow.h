/* A small number for every 8 bytes of an address space. It is 0 until it is set. */
#pragma once
#include "../memory/memory.h"

/* A number that all of a stretch has, or above those a pointer to a node that divides it. Nodes
 * are shared between copies until one is changed.
 */
typedef uintptr_t Shadow;

uint16_t shadow_at(Shadow shadow, uint64_t address);
/* All that the range overlaps. */
void shadow_set(Shadow *shadow, uint64_t start, uint64_t end, uint16_t number);
Shadow shadow_copy(Shadow shadow);
