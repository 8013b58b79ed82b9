/* Faults that AArch64 and 32-bit code have in common. */
#include <malloc.h>

#include "arm.h"

/* Where QEMU's MemOp has the logarithm of the alignment; and QEMU's MMU_DATA_STORE. */
enum { ALIGNMENT_SHIFT = 4, ACCESS_STORE = 1 };

typedef struct {
    Editor editor;
    unsigned log_bytes;
} Aligner;

static void align_first(Editor *editor, Access *access)
{
    Aligner *aligner = (Aligner *)editor;
    access->how |= aligner->log_bytes << ALIGNMENT_SHIFT;
    aligner->log_bytes = 0;
    emit_access(access);
}

void translate_aligned(Site *site, unsigned log_bytes)
{
    Aligner aligner = {{.access = align_first}, log_bytes};
    site_translate_edited(site, &aligner.editor);
}

static void on_misaligned(void *cpu, uint64_t address, int access, int mmu_index, uintptr_t host_pc)
{
    int needed = access == ACCESS_STORE ? UC_PROT_WRITE : UC_PROT_READ;
    stop_now((Stop){REASON_ALIGNMENT, needed, address}, host_pc);
}

/* Unicorn tells of an alignment fault, but not of its address. The processor has a pointer to the
 * function that raises it, and is known from the first translation on.
 */
static bool catch_misaligned(Site *site)
{
    static bool caught;
    if (caught)
        return false;
    void *original = library_find("arm_cpu_do_unaligned_access"), **slots = lib.cpu;
    for (size_t i = 0; i < malloc_usable_size(lib.cpu) / sizeof *slots; i++)
        if (slots[i] == original) {
            slots[i] = on_misaligned;
            caught = true;
        }
    library_expect(caught, "how it raises alignment faults");
    return false;
}

/* Unicorn runs the bytes at a PC that is no multiple of 4. */
static bool check_pc(Site *site)
{
    if (site->pc % 4 == 0 || (lib.isa->address_bits == 32 && is_thumb(site)))
        return false;
    site_stop(site, (Stop){REASON_ALIGNMENT, UC_PROT_EXEC, site->pc}, 4 - site->pc % 4);
    return true;
}

const Mend arm_shared_mends[] = {
    {"arm-misaligned-address", .translate = catch_misaligned},
    {"arm-misaligned-pc", .translate = check_pc},
    {0},
};
