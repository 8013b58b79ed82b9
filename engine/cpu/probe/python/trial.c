/* Runs the ISA's samples, and refuses the library unless the probes see in them what they must. */
#include "probe.h"

#include <stdio.h>

/* Three pages, each with one permission. The samples load from below SP and store at it. */
enum { CODE = 0x12340000, SP = 0x12345000 };
#define LONGEST_SAMPLE 32

typedef struct {
    Listener listener;
    const Sample *sample;
    uint8_t code[LONGEST_SAMPLE];
    unsigned starts[LONGEST_SAMPLE], size, instructions;
    bool leaves_addresses;
    unsigned translations, entries;
} Trial;

static void assemble(Trial *trial)
{
    const char *digits = trial->sample->code;
    while (*digits && trial->size < LONGEST_SAMPLE) {
        trial->starts[trial->instructions++] = trial->size;
        for (; *digits > ' ' && trial->size < LONGEST_SAMPLE; digits += 2)
            sscanf(digits, "%2hhx", &trial->code[trial->size++]);
        digits += *digits == ' ';
    }
}

static void *prepare(Listener *trial)
{
    return trial;
}

static void on_translated(Listener *self, const Translation *seen, const Accesses *accesses)
{
    Trial *trial = (Trial *)self;
    trial->translations++;
    if (!library_expect(seen->pc == CODE && seen->size == trial->size &&
                            seen->instructions == trial->instructions,
                        "the extent of a translation"))
        return;
    for (unsigned i = 0; i < trial->instructions; i++)
        if (!library_expect(seen->starts[i].pc == CODE + trial->starts[i],
                            "the table of a translation's instructions"))
            return;
    library_expect(lib.isa->mode_of(seen) == trial->sample->mode, "the mode of a translation");
    library_expect(lib.isa->branch_of(seen, trial->code) == trial->sample->branch,
                   "the state of an instruction");
    library_expect(!trial->leaves_addresses ||
                       (accesses->counts[false] == 1 && accesses->counts[true] == 1 &&
                        accesses->kinds[0] == 1 && accesses->kinds[1] == (3 | ACCESS_WRITES)),
                   "the sizes of loads and stores");
}

static void on_discarded(Listener *self) {}

static void on_block(uc_engine *uc, uint64_t pc, uint32_t size, Trial *trial)
{
    if (library_expect(pc == CODE && lib.cpu, "the call of a block's hook"))
        trial->entries++;
    else
        stop_soon((Stop){REASON_ILLEGAL});
}

static void run_once(Trial *trial)
{
    lib.reg_write(lib.uc, lib.isa->sp, &(uint64_t){SP});
    lib.reg_write(lib.uc, lib.isa->pc, &(uint64_t){CODE + trial->sample->entry});
    /* A slot's upper half must stay as it is for a narrow address, and not for a wide one. */
    access_slots[0][false] = access_slots[0][true] = UINT64_MAX;
    uint64_t upper = lib.isa->address_bits == 32 ? UINT64_MAX << 32 : 0;
    Stop stop = run_until_stop();
    library_expect(stop.reason == REASON_PAGE_FAULT && stop.number == UC_PROT_EXEC && !stop.address,
                   "how it asks for a page");
    library_expect(!trial->leaves_addresses || (access_slots[0][false] == (upper | (SP - 4)) &&
                                                access_slots[0][true] == (upper | SP)),
                   "the code that leaves an access's address");
    access_slots[0][false] = access_slots[0][true] = 0;
}

/* Maps a page with this protection unless it is mapped, and writes to it as a loader would. */
static void place(PageTable *pages, uint64_t page, int protection, const void *bytes, size_t size)
{
    pages_populate(pages, page, page + PAGE_BYTES, protection, 0);
    pages_write(pages, page, bytes, size, 0);
}

bool trial_run(PageTable *pages, bool leaves_addresses)
{
    place(pages, SP - PAGE_BYTES, UC_PROT_READ, NULL, 0);
    place(pages, SP, UC_PROT_WRITE, NULL, 0);
    for (const Sample *sample = lib.isa->samples; sample->code && library_is_fit(); sample++) {
        Trial trial = {{on_block, prepare, on_translated, on_discarded},
                       sample,
                       .leaves_addresses = leaves_addresses};
        assemble(&trial);
        translator_set_listener(&trial.listener);
        /* The second time shows that writing to code drops its translation. */
        for (unsigned round = 1; round <= 2 && library_is_fit(); round++) {
            place(pages, CODE, UC_PROT_EXEC, trial.code, trial.size);
            run_once(&trial);
            library_expect(trial.translations == round && trial.entries == round,
                           "when it translates code");
        }
    }
    return library_is_fit();
}
