/* `translator_loop` takes its steps as a table, so one of ours can stand in for `translate_insn`. */
#include "site.h"

#define MAX_MENDERS 64

/* QEMU's DisasJumpType. */
enum { GOES_ON = 0, ENDS_BLOCK = 1, DOES_NOT_RETURN = 2 };

/* QEMU's DisasContextBase, for a guest address type. */
#define PROGRESS(Address)                                                                          \
    struct {                                                                                       \
        void *block;                                                                               \
        Address first, next;                                                                       \
        int ending, instructions;                                                                  \
    }
typedef PROGRESS(uint32_t) Narrow;
typedef PROGRESS(uint64_t) Wide;
#define FIELD(name)                                                                                \
    (lib.isa->address_bits == 64 ? ((Wide *)sites.progress)->name                                  \
                                 : ((Narrow *)sites.progress)->name)
#define SET_FIELD(name, value)                                                                     \
    (lib.isa->address_bits == 64 ? (void)(((Wide *)sites.progress)->name = value)                  \
                                 : (void)(((Narrow *)sites.progress)->name = value))

typedef void Step(void *progress, void *cpu);

/* QEMU's TranslatorOps. */
typedef struct {
    Step *begin_context, *begin_block, *begin_instruction, *check_breakpoint;
    Step *translate, *end_block, *write_pc;
} Steps;

typedef uint64_t Fetch(void *env, uint64_t address);

/* Bytes that are fetched in place of the guest's. */
typedef struct {
    const uint8_t *code;
    uint64_t pc;
    unsigned size;
} StandIn;

/* Each mender fetches the instruction, and QEMU's way to is slow. */
typedef struct {
    uint64_t address, word;
    unsigned size;
} Fetched;

static struct {
    Mender *menders[MAX_MENDERS];
    unsigned mender_count;
    Steps steps;
    Step *translate;
    /* By the logarithm of the size. */
    Fetch *fetch[4];
    void *env, *progress;
    uint32_t flags;
    StandIn stand_in;
    Fetched fetched[2];
} sites;

void site_add_mender(Mender *mender)
{
    if (library_expect(sites.mender_count < MAX_MENDERS, "the number of mends"))
        sites.menders[sites.mender_count++] = mender;
}

static uint64_t wrapped(uint64_t address)
{
    return lib.isa->address_bits == 64 ? address : (uint32_t)address;
}

static uint64_t fetch(uint64_t address, unsigned size)
{
    uint64_t offset = wrapped(address - sites.stand_in.pc), word = 0;
    if (offset < sites.stand_in.size) {
        /* A decoder may read past its end. */
        unsigned left = sites.stand_in.size - offset;
        memcpy(&word, sites.stand_in.code + offset, size < left ? size : left);
        return word;
    }
    Fetched *fetched = &sites.fetched[address / 2 % LENGTH(sites.fetched)];
    if (fetched->size != size || fetched->address != address) {
        word = sites.fetch[__builtin_ctz(size)](sites.env, wrapped(address));
        *fetched = (Fetched){address, size == 8 ? word : (uint32_t)word, size};
    }
    return fetched->word;
}

uint64_t site_fetch(const Site *site, unsigned offset, unsigned size)
{
    return fetch(site->pc + offset, size);
}

#define ON_FETCH(size)                                                                             \
    static uint64_t on_fetch_##size(void *env, uint64_t address)                                   \
    {                                                                                              \
        sites.env = env;                                                                           \
        return fetch(address, size);                                                               \
    }

ON_FETCH(1)
ON_FETCH(2)
ON_FETCH(4)
ON_FETCH(8)

void site_translate(Site *site)
{
    Site later = *site;
    /* The first instruction of all shows where the processor's state is, and needs no mend. */
    while (later.env && later.turn < sites.mender_count)
        if (sites.menders[later.turn++](&later))
            return;
    SET_FIELD(next, site->pc);
    sites.translate(sites.progress, lib.cpu);
}

void site_translate_edited(Site *site, Editor *editor)
{
    emit_push(editor);
    site_translate(site);
    emit_pop();
}

void site_translate_as(Site *site, const void *code, unsigned size, unsigned length)
{
    StandIn outer = sites.stand_in;
    sites.stand_in = (StandIn){code, site->pc, size};
    Site other = *site;
    other.is_decoded = false;
    site_translate(&other);
    sites.stand_in = outer;
    SET_FIELD(next, site->pc + length);
}

static void stop_here(int reason, int number, uint64_t address)
{
    stop_now((Stop){reason, number, address}, HOST_PC);
}

void site_stop(Site *site, Stop stop, unsigned length)
{
    EMIT_CALL(stop_here, READS_REGISTERS, NULL, emit_constant(stop.reason),
              emit_constant(stop.number), emit_constant(stop.address));
    SET_FIELD(next, site->pc + length);
    SET_FIELD(ending, DOES_NOT_RETURN);
}

bool site_block_goes_on(const Site *site)
{
    return FIELD(ending) == GOES_ON;
}

void site_end_block(Site *site)
{
    if (site_block_goes_on(site))
        SET_FIELD(ending, ENDS_BLOCK);
}

static void on_translate(void *progress, void *cpu)
{
    sites.progress = progress;
    memset(sites.fetched, 0, sizeof sites.fetched);
    Site site = {FIELD(next), sites.flags, FIELD(instructions) == 1, sites.env};
    library_expect(site.is_first == (site.pc == FIELD(first)) && FIELD(ending) == GOES_ON,
                   "the progress of a translation");
    site_translate(&site);
    emit_end();
}

const void *site_steps(const void *steps, uint32_t flags)
{
    sites.steps = *(const Steps *)steps;
    sites.translate = sites.steps.translate;
    sites.steps.translate = on_translate;
    sites.flags = flags;
    /* A fetch that faulted has left the last translation half done. */
    sites.stand_in.size = 0;
    return &sites.steps;
}

/* An ISA's translator uses only some of them. */
static Fetch *intercept(const char *name, Fetch *replacement)
{
    library_redirect_if_called(name, replacement);
    return library_find(name);
}

void site_install(void)
{
    sites.fetch[0] = intercept("cpu_ldub_code", on_fetch_1);
    sites.fetch[1] = intercept("cpu_lduw_code", on_fetch_2);
    sites.fetch[2] = intercept("cpu_ldl_code", on_fetch_4);
    sites.fetch[3] = intercept("cpu_ldq_code", on_fetch_8);
}
