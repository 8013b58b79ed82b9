#pragma once
#include "isa.h"

/* Null if the ISA has no row. */
const Isa *isa_named(const char *name);
/* The name of a field that the row leaves out, or null. */
const char *isa_hole(const Isa *isa);
