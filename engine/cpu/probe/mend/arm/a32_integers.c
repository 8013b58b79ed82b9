/* A32's and Thumb's arithmetic and status register, and words that are no instruction. */
#include "arm.h"

#define CPSR_BIG_ENDIAN (1 << 9)

static struct {
    uint32_t (*add_setting_q)(void *env, uint32_t left, uint32_t right);
    void (*write_status)(void *env, uint32_t value, uint32_t mask);
} helpers;

static void find_helpers(void)
{
    helpers.add_setting_q = library_find("helper_add_setq");
    helpers.write_status = library_find("helper_cpsr_write");
}

static uint32_t add_three(void *env, uint32_t first, uint32_t second, uint32_t third)
{
    int64_t sum = (int64_t)(int32_t)first + (int32_t)second + (int32_t)third;
    if (sum != (int32_t)sum)
        helpers.add_setting_q(env, INT32_MAX, 1);
    return sum;
}

typedef struct {
    Editor editor;
    Value products[2];
} DualSum;

static void add_at_once(Editor *editor, Call *call)
{
    Value *products = ((DualSum *)editor)->products, *arguments = call->arguments;
    if (call->function != helpers.add_setting_q)
        emit_call(call);
    else if (products[0])
        EMIT_CALL(add_three, IGNORES_REGISTERS, call->result, arguments[0], products[0],
                  products[1], arguments[2]);
    else
        for (int i = 0; i < 2; i++)
            EMIT(mov_i32, products[i] = emit_constant_32(0), arguments[1 + i]);
}

/* smlad sets Q if the sum of its products overflows, though the third term may undo that. */
static bool add_dual_products(Site *site)
{
    uint32_t word = a32_word(site);
    bool is_smlad = is_thumb(site) ? matches(word, 0xfff000e0, 0xfb200000)
                                   : matches(word, 0x0ff000d0, 0x07000010);
    if (!is_smlad || field(word, 12, 4) == 15)
        return false;
    DualSum sum = {{.call = add_at_once}};
    site_translate_edited(site, &sum.editor);
    return true;
}

static void write_with_order(void *env, uint32_t value, uint32_t mask)
{
    helpers.write_status(env, value, mask | CPSR_BIG_ENDIAN);
}

static void call_with_order(Editor *editor, Call *call)
{
    if (call->function == helpers.write_status)
        call->function = write_with_order;
    emit_call(call);
}

/* msr leaves out the bit of the bytes' order. */
static bool write_byte_order(Site *site)
{
    uint32_t word = a32_word(site);
    if (is_thumb(site) ? !matches(word, 0xfff0f2ff, 0xf3808200)
                       : !matches(word, 0x0ff2f000, 0x0322f000) &&
                             !matches(word, 0x0ff2fff0, 0x0122f000))
        return false;
    site_translate_edited(site, &(Editor){.call = call_with_order});
    return true;
}

/* After isb or sb, Unicorn forgets the rest of an IT block. All they need do is end the block. */
static bool keep_conditions(Site *site)
{
    if (!is_thumb(site))
        return false;
    uint32_t word = a32_word(site);
    if (!matches(word, 0xfffffff0, 0xf3bf8f60) && word != 0xf3bf8f70)
        return false;
    a32_translate_as(site, 0xf3af8000); /* nop.w */
    site_end_block(site);
    return true;
}

static bool is_unallocated(const Site *site)
{
    static const Pattern neon[] = {
        {0xffa00f10, 0xf3200d10}, /* vmul.f32 with the bit of vmls */
        {0xff800f50, 0xf3800d00}, /* an unsigned vqdmull */
        {0xffb30fd0, 0xf3b10280}, /* sha1h of doubles */
        {0xffb00f00, 0xfd200d00}, /* beside vsdot */
    };
    uint32_t word = a32_vector_word(site);
    bool is_ldc_or_stc = matches(word, 0x0e000e00, 0x0c000e00) && field(word, 21, 4) != 2;
    bool stores_beside_pc = is_thumb(site) && matches(a32_word(site), 0xff1f0000, 0xf80f0000);
    return matches_any(word, neon, LENGTH(neon)) || is_ldc_or_stc || stores_beside_pc;
}

/* Unicorn takes these for their neighbours. */
static bool refuse_unallocated(Site *site)
{
    if (!is_unallocated(site))
        return false;
    /* udf, so that it does nothing if its condition fails. */
    uint32_t condition = a32_word(site) & 0xf0000000;
    a32_translate_as(site, is_thumb(site) ? 0xf7f0a000 : condition | 0x07f000f0);
    return true;
}

const Mend a32_integer_mends[] = {
    {"a32-unallocated", .translate = refuse_unallocated},
    {"a32-dual-products", find_helpers, add_dual_products},
    {"a32-byte-order", find_helpers, write_byte_order},
    {"thumb-barrier-in-it", .translate = keep_conditions},
    {0},
};
