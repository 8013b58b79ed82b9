/* Unicorn compiles a hook's `user_data` into each translation as a constant. Changing it before
 * each translation hands the hook its counter with no lookup, and tells apart code that reuses an
 * address.
 */
#include "codegen.h"
#include "site.h"

/* The first fields of Unicorn's `struct hook`, to which a uc_hook points. */
typedef struct {
    int type, instruction, references, operation, operation_flags;
    bool to_delete;
    uint64_t begin, end;
    void *callback, *user_data;
} Hook;

static struct {
    Listener *listener;
    Hook *hook;
    /* Those of the block that is being translated. */
    uint32_t flags;
    bool loads_sp;
    void *(*generate_block)(void *cpu, uint64_t pc, uint64_t cs_base, uint32_t flags, int how);
    void (*loop)(const void *steps, void *state, void *cpu, void *block, unsigned most);
    void (*discard)(void *cpu);
} translator;

static void *on_generate_block(void *cpu, uint64_t pc, uint64_t cs_base, uint32_t flags, int how)
{
    Listener *listener = translator.listener;
    translator.hook->user_data = listener->prepare(listener);
    translator.flags = flags;
    void *block = translator.generate_block(cpu, pc, cs_base, flags, how);
    if (!library_expect(translation_matches(block, pc, cs_base, flags),
                        "the layout of a translation"))
        stop_now((Stop){REASON_ILLEGAL}, 0);
    Translation translation;
    translation_read(block, &translation);
    translation.loads_sp = translator.loads_sp;
    listener->translated(listener, &translation, emit_accesses());
    return block;
}

static void on_loop(const void *steps, void *state, void *cpu, void *block, unsigned most)
{
    unsigned longest = lib.isa->longest_block;
    library_expect(most <= MAX_BLOCK_INSTRUCTIONS, "the length of a block");
    translator.loop(site_steps(steps, translator.flags), state, cpu, block,
                    most < longest ? most : longest);
    translator.loads_sp = emit_loads_sp();
}

static void on_discard(void *cpu)
{
    translator.discard(cpu);
    /* Unicorn does this as it closes too, and so after a refusal. */
    if (translator.listener)
        translator.listener->discarded(translator.listener);
}

void translator_install(void)
{
    site_install();
    translator.generate_block = library_redirect("tb_gen_code", on_generate_block);
    translator.loop = library_redirect("translator_loop", on_loop);
    translator.discard = library_redirect("tb_flush", on_discard);
    /* It must stay the only block hook: Unicorn calls a lone one straight from generated code.
     * The callback and its data are marks, to be replaced. A range that ends before it begins
     * covers every address.
     */
    uc_hook handle = 0;
    lib.hook_add(lib.uc, &handle, UC_HOOK_BLOCK, &lib, &translator, 3, 2);
    Hook *hook = translator.hook = (Hook *)handle;
    library_expect(hook && hook->begin == 3 && hook->end == 2 && hook->callback == &lib &&
                       hook->user_data == &translator,
                   "the layout of a hook");
}

void translator_set_listener(Listener *listener)
{
    translator.listener = listener;
    translator.hook->callback = listener->hook;
}

void translator_unhook(void)
{
    translator.hook->begin = translator.hook->end = 1;
}
