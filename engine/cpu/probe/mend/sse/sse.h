/* The parts of the mends in family.c. */
#pragma once
#include "../../unicorn/site.h"

void sse_install_arithmetic(void);
void sse_install_estimates(void);
void sse_install_comparisons(void);
void sse_install_conversions(void);
void sse_install_strings(void);
void sse_install_alignment(void);
void sse_install_masked_stores(void);
void sse_install_mmx(void);

Mender sse_reject_invalid, sse_drop_outranked_prefix, sse_drop_extension, sse_cut_predicate;
Mender sse_check_alignment, sse_narrow_loads, sse_load_whole, sse_store_whole;
Mender sse_share_registers, sse_copy_source, sse_add_sha;
