/* The fill takes the place of Unicorn's own, which calls a UC_HOOK_TLB_FILL hook. That one first
 * rewinds the processor to the accessing instruction: slow, and it leaves Thumb's IT state or
 * MIPS's branch state set, which derails a later instruction. It also hides the exact address.
 */
#include "../unicorn/cpu.h"
#include "memory.h"

/* QEMU's MMUAccessType. */
enum { ACCESS_LOAD = 0, ACCESS_STORE = 1, ACCESS_FETCH = 2 };

static Tlb *filled;

static void become_code(Tlb *tlb, Frame *frame)
{
    /* Another mapping of the frame may still take stores unchecked. */
    if (frame->flags & FRAME_UNCHECKED)
        tlb_flush(tlb);
    frame->flags = (frame->flags & ~FRAME_UNCHECKED) | FRAME_CODE;
}

static bool fill(void *cpu, uint64_t address, int size, int access, int mmu_index, bool probing,
                 uintptr_t host_pc)
{
    static const int needs[] = {
        [ACCESS_LOAD] = PAGE_READ, [ACCESS_STORE] = PAGE_WRITE, [ACCESS_FETCH] = PAGE_EXECUTE};
    Tlb *tlb = filled;
    const Arena *arena = tlb->table->arena;
    lib.cpu = cpu;
    /* The entry is made for the tagged address, so generated code need not know of tags. */
    uint64_t plain = tlb->tag_switch && access != ACCESS_FETCH ? untagged(address) : address;
    Touch touch = pages_touch(tlb->table, plain, needs[access], access == ACCESS_STORE);
    if (unlikely(touch.result != TOUCH_DONE)) {
        if (probing)
            return false;
        int reason = touch.result == TOUCH_REFUSED ? REASON_PAGE_FAULT : REASON_NO_MEMORY;
        stop_now((Stop){reason, needs[access], address}, host_pc);
    }
    if (unlikely(arena->frames[touch.copied_from].flags & FRAME_CODE) &&
        touch.entry & PAGE_EXECUTE) {
        /* The running code may be the old frame's, chained to more of the same. */
        tlb_flush(tlb);
        if (host_pc)
            stop_now((Stop){REASON_RESTART}, host_pc);
    }
    /* Under another tag, the page may still lead to the old frame. */
    if (touch.copied_from && (tlb->has_tags || plain != address))
        tlb_flush(tlb);

    Frame *frame = &arena->frames[entry_frame(touch.entry)];
    tlb_note_fill(tlb, frame);
    if (access == ACCESS_FETCH && !(frame->flags & FRAME_CODE))
        become_code(tlb, frame);
    bool code = frame->flags & FRAME_CODE;
    int protection = touch.entry & PAGE_PROTECTION;
    if (!(touch.entry & PAGE_DIRTY) || !entry_owns_frame(arena, touch.entry))
        protection &= ~PAGE_WRITE;
    if (!code)
        protection &= ~PAGE_EXECUTE;
    uint64_t physical = (uint64_t)entry_frame(touch.entry) << PAGE_BITS;
    tlb->has_tags |= plain != address;
    lib.tlb_set_page(cpu, PAGE_START(address), physical, protection, mmu_index, PAGE_BYTES);
    if (protection & PAGE_WRITE && !code) {
        frame->flags |= FRAME_UNCHECKED;
        lib.tlb_set_dirty(cpu, PAGE_START(address));
    }
    return true;
}

/* Unicorn stops checking stores to any page without execute permission, and so misses code
 * rewritten through a second mapping or between two mprotect calls. The fill decides instead.
 */
static void keep_checking_stores(void *cpu, uint64_t page) {}

/* After each translation Unicorn searches the whole TLB for stores to check; `become_code` has. */
static void leave_entries(void *cpu, uint64_t start, uint64_t length) {}

void fill_ignore_tags(int tag_switch)
{
    filled->tag_switch = tag_switch;
}

void fill_install(Tlb *tlb)
{
    filled = tlb;
    library_redirect("tlb_reset_dirty_by_vaddr", leave_entries);
    library_redirect("unicorn_fill_tlb", fill);
    lib.tlb_set_dirty = library_redirect("tlb_set_dirty", keep_checking_stores);
    /* Only now, since this reads the fill's address. */
    library_expect(!lib.ctl(lib.uc, UC_CTL_WRITE(UC_CTL_TLB_TYPE, 1), UC_TLB_VIRTUAL),
                   "the kinds of TLB");
    uint32_t page_bytes = 0;
    /* UC_CTL_READ would shift into the sign of an int. */
    lib.ctl(lib.uc, UC_CTL(UC_CTL_UC_PAGE_SIZE, 1, (unsigned)UC_CTL_IO_READ), &page_bytes);
    library_expect(page_bytes == PAGE_BYTES, "the size of a page");
}
