/* Which mends each ISA has. A family is a list that ends with an empty mend. */
#include "mend.h"

#include "arm/mends.h"
#include "sse/family.h"
#include "x86/mends.h"
#include "x87/mends.h"

extern const Mend mips_mends[];

#define MAX_FAMILIES 16
#define X86_FAMILIES X86_GENERAL_MENDS, x87_mends, sse_mends

/* Menders have their turns in this order. */
static const struct {
    const char *isa;
    const Mend *families[MAX_FAMILIES];
} ROWS[] = {
    {"aarch64", {A64_FAMILIES}},
    {"arm", {A32_FAMILIES}},
    {"i386", {X86_FAMILIES}},
    {"mipsel", {mips_mends}},
    {"x86_64", {X86_FAMILIES}},
};

const Mend *mend_at(const char *isa, unsigned index)
{
    for (size_t row = 0; row < LENGTH(ROWS); row++) {
        if (strcmp(ROWS[row].isa, isa))
            continue;
        for (const Mend *const *family = ROWS[row].families; *family; family++)
            for (const Mend *mend = *family; mend->name; mend++)
                if (!index--)
                    return mend;
    }
    return NULL;
}

void mends_install(const char *left_out)
{
    const Mend *mend;
    for (unsigned i = 0; (mend = mend_at(lib.isa->name, i)); i++) {
        if (!strcmp(mend->name, left_out))
            continue;
        if (mend->install)
            mend->install();
        if (mend->translate)
            site_add_mender(mend->translate);
    }
}
