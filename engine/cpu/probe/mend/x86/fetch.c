/* QEMU's blocks run on into the next page. If that cannot be fetched, the fault comes at the
 * block's start, and the instructions before the page never run.
 */
#include "mends.h"
#include "site.h"

static bool next_needs_another_page(Site *site, unsigned length)
{
    unsigned room = PAGE_OFFSET(-(site->pc + length));
    if (room >= X86_LONGEST)
        return false;
    uint8_t code[X86_LONGEST];
    for (unsigned i = 0; i < room; i++)
        code[i] = site_fetch(site, length + i, 1);
    X86Instruction next;
    return x86_decode(&next, site->pc + length, code, room) == X86_CUT_SHORT;
}

static bool end_with_page(Site *site)
{
    unsigned length = x86_at(site)->length;
    if (length > X86_LONGEST || !next_needs_another_page(site, length))
        return false;
    site_translate(site);
    /* A jump to the next instruction stays in generated code, which a plain end would leave. */
    if (site_block_goes_on(site))
        x86_translate_as(site, (uint8_t[]){0xeb, length - 2}, 2);
    return true;
}

const Mend x86_fetch_mends[] = {
    {"x86-page-end", .translate = end_with_page},
    {0},
};
