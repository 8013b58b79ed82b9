/* What the probes know of a process's HotSpot. counting/generated/hotspot.py finds it out. */
#pragma once
#include "../memory/table.h"

typedef struct {
    uint64_t interpreter_start, interpreter_end;
    /* Unicorn's ids. Where a call pushes its return address, the last is not used. */
    int method_register, frame_register, link_register;
    /* Offsets: in a Method, two in its ConstMethod, in its ConstantPool, and in its Klass. */
    uint32_t constant_part, pool, name_index, holder, class_name;
    /* Of a ConstantPool's entries. */
    uint32_t pool_entries;
} JavaLayout;

typedef struct {
    uint32_t key[3];
    uint32_t block_id;
    int watch;
} JavaMethod;

typedef struct {
    JavaLayout layout;
    Table methods;
    /* Fills in the block and the watch of the Method at `address`, or for 0 of the one whose
     * compiled code is at `pc`.
     */
    bool (*name)(void *owner, uint64_t address, uint64_t pc, JavaMethod *method);
    void *owner;
} HotSpot;
