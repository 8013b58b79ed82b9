/* Reads QEMU's TranslationBlock. */
#pragma once
#include "library.h"

/* Whether the block, as the probes read it, is what QEMU was asked to translate. */
bool translation_matches(const void *block, uint64_t pc, uint64_t cs_base, uint32_t flags);
void translation_read(const void *block, Translation *translation);
