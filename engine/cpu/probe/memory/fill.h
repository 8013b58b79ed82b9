/* Fills Unicorn's virtual TLB from the running process's page table. */
#pragma once
#include "tlb.h"

void fill_install(Tlb *tlb);
