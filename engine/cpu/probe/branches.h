/* Tells from its last instruction how a block ends. */
#pragma once
#include "translation.h"

/* The BRANCH_ bits. `code` is the block's, and the 4 bytes before it are readable too. */
uint8_t branch_of(const Translation *translation, const uint8_t *code);
