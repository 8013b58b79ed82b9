/* Runs the ISA's samples, and refuses the library unless the probes see in them what they must. */
#pragma once
#include "common.h"

/* Maps a page with this protection unless it is mapped, and writes to it as a loader would. */
typedef void Placer(void *memory, uint64_t page, int protection, const void *bytes, size_t size);

/* Leaves the registers changed, and the translator in need of a listener. */
bool trial_run(Placer *place, void *memory, bool leaves_addresses);
