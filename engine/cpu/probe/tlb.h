/* Fills Unicorn's virtual TLB from the running process's page table. */
#pragma once
#include "pages.h"

extern Space *current_space;

void tlb_install(void);
void tlb_switch(Space *space);
void tlb_flush(void);

/* Copies between guest and host as the kernel would. Pages must allow `needed`. */
TouchResult guest_read(Space *space, uint64_t address, void *to, size_t size, int needed);
TouchResult guest_write(Space *space, uint64_t address, const void *from, size_t size, int needed);
