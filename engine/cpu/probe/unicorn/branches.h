/* Tells from its last instruction how a block ends. These are fields of an `Isa`. */
#pragma once
#include "isa.h"

#define MODE_THUMB (1 << MODE_SHIFT)

ModeOf arm_mode;
BranchOf arm_branch, aarch64_branch, mips_branch, i386_branch, x86_64_branch;
