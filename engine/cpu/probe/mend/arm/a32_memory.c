/* The loads and stores of A32 and Thumb.
 *
 * A misaligned ldm, stm, ldrd or strd faults too, but Linux then carries it out. So does Unicorn.
 */
#include "arm.h"

/* That which the qualifier of a vld1 to vld4, or of their stores, promises. */
static unsigned structure_alignment(uint32_t word)
{
    unsigned registers = field(word, 8, 2) + 1, size = field(word, 10, 2);
    unsigned qualifier = field(word, 4, 2);
    if (!field(word, 23, 1))
        return qualifier ? qualifier + 2 : 0;
    bool fills_lanes = size == 3;
    if (!fills_lanes && registers == 4 && size == 2)
        return qualifier ? qualifier + 2 : 0;
    if (!(qualifier & 1) || registers == 3)
        return 0;
    if (!fills_lanes)
        return size + registers / 2;
    size = field(word, 6, 2);
    return size + registers / 2 - (registers == 4 && size >= 2);
}

static void (*store_byte)(void *env, uint64_t address, uint8_t value, unsigned how, uintptr_t);

/* QEMU stores a double across pages byte by byte, and would hold each to the double's alignment. */
static void on_store_byte(void *env, uint64_t address, uint8_t value, unsigned how, uintptr_t pc)
{
    /* The MemOp follows four bits of the MMU's index. */
    bool is_part = field(how, 4, 2);
    store_byte(env, address, value, is_part ? how & ~(7 << 8) : how, pc);
}

static void let_doubles_cross_pages(void)
{
    store_byte = library_redirect("helper_ret_stb_mmu", on_store_byte);
}

/* Unicorn checks the alignment of none of VFP's and NEON's accesses. */
static bool align_vectors(Site *site)
{
    uint32_t word = a32_vector_word(site);
    if (matches(word, 0xff100000, 0xf4000000))
        translate_aligned(site, structure_alignment(word));
    else if (matches(word, 0x0e000e00, 0x0c000a00))
        translate_aligned(site, 2);
    else
        return false;
    return true;
}

/* Nor that of lda and stl. */
static bool align_ordered(Site *site)
{
    uint32_t word = a32_word(site);
    if (is_thumb(site) && matches(word, 0xffe000c0, 0xe8c00080))
        translate_aligned(site, field(word, 4, 2));
    else if (!is_thumb(site) && matches(word, 0x0f8003f0, 0x01800090))
        translate_aligned(site, (unsigned[]){2, 0, 0, 1}[field(word, 21, 2)]);
    else
        return false;
    return true;
}

/* Unicorn refuses Thumb's ldm and stm of one register, which the processors carry out. */
static bool move_one_register(Site *site)
{
    uint32_t word = is_thumb(site) ? a32_word(site) : 0, list = word & 0xffff;
    bool goes_up = matches(word, 0xffc00000, 0xe8800000), writes_back = field(word, 21, 1);
    unsigned base = field(word, 16, 4);
    if ((!goes_up && !matches(word, 0xffc00000, 0xe9000000)) || __builtin_popcount(list) != 1 ||
        base == 15 || (writes_back && list >> base == 1))
        return false;
    /* str, or with the bit of loads ldr: at [base, #-4], or at [base]; each with write-back. */
    static const uint32_t singles[2][2] = {{0xf8400c04, 0xf8400d04}, {0xf8c00000, 0xf8400b04}};
    a32_translate_as(site, singles[goes_up][writes_back] | (word & 0x1f0000) |
                               __builtin_ctz(list) << 12);
    return true;
}

typedef struct {
    Editor editor;
    Value first_register, before, first_word;
} Pair;

static void keep_first_until_second(Editor *editor, Access *access)
{
    Pair *pair = (Pair *)editor;
    if (!pair->before) {
        EMIT(mov_i32, pair->before = emit_constant_32(0), pair->first_register);
        emit_access(access);
        return;
    }
    EMIT(mov_i32, pair->first_word = emit_constant_32(0), pair->first_register);
    EMIT(mov_i32, pair->first_register, pair->before);
    emit_access(access);
    EMIT(mov_i32, pair->first_register, pair->first_word);
}

/* If the second word of an ldrd faults, Unicorn has written the first already. Where that was the
 * base or the index, the instruction would start again at another address.
 */
static bool load_pair_at_once(Site *site)
{
    static const char *const names[] = {"r0", "r1", "r2",  "r3",  "r4",  "r5",  "r6", "r7",
                                        "r8", "r9", "r10", "r11", "r12", "r13", "r14"};
    uint32_t word = a32_word(site);
    unsigned first = field(word, 12, 4);
    bool is_ldrd = is_thumb(site) ? matches(word, 0xff500000, 0xe9500000)
                                  : matches(word, 0x0e1000f0, 0x000000d0);
    bool is_index = !is_thumb(site) && !field(word, 22, 1) && first == field(word, 0, 4);
    if (!is_ldrd || first == 15 || (first != field(word, 16, 4) && !is_index))
        return false;
    Pair pair = {{.access = keep_first_until_second}, emit_global(names[first])};
    site_translate_edited(site, &pair.editor);
    return true;
}

const Mend a32_memory_mends[] = {
    {"a32-vector-alignment", let_doubles_cross_pages, align_vectors},
    {"a32-ordered-alignment", .translate = align_ordered},
    {"a32-pair-restart", .translate = load_pair_at_once},
    {"thumb-one-register", .translate = move_one_register},
    {0},
};
