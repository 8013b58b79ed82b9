/* The fill takes the place of Unicorn's own, which calls a UC_HOOK_TLB_FILL hook. That one first
 * rewinds the processor to the accessing instruction: slow, and it leaves Thumb's IT state or
 * MIPS's branch state set, which derails a later instruction. It also hides the exact address.
 */
#include "tlb.h"

#include <string.h>

#include "stop.h"

/* Above this many pages, flushing everything is cheaper than flushing each. */
#define FEW_PAGES 32

enum { ACCESS_LOAD, ACCESS_STORE, ACCESS_FETCH };

Space *current_space;

static uint16_t generation = 1;
static uint64_t first_fills, refills;

void tlb_flush(void)
{
    if (lib.cpu)
        lib.tlb_flush(lib.cpu);
    generation += generation == UINT16_MAX ? 2 : 1;
    first_fills = refills = 0;
}

static void flush_range(Space *space, uint64_t start, uint64_t end)
{
    if (space != current_space || !lib.cpu)
        return;
    if (end - start > FEW_PAGES * PAGE_BYTES) {
        tlb_flush();
        return;
    }
    for (uint64_t page = start; page < end; page += PAGE_BYTES)
        lib.tlb_flush_page(lib.cpu, page);
}

void tlb_switch(Space *space)
{
    if (space != current_space) {
        current_space = space;
        tlb_flush();
    }
}

/* QEMU enlarges a full TLB only when it is flushed, so flush one that keeps losing its pages. */
static void grow_if_thrashing(Frame *frame)
{
    if (frame->generation == generation && ++refills > 2 * first_fills + 512)
        tlb_flush();
    if (frame->generation != generation) {
        frame->generation = generation;
        first_fills++;
    }
}

static void become_code(Frame *frame)
{
    /* Another mapping of the frame may still take stores unchecked. */
    if (frame->flags & FRAME_UNCHECKED)
        tlb_flush();
    frame->flags = (frame->flags & ~FRAME_UNCHECKED) | FRAME_CODE;
}

static bool fill(void *cpu, uint64_t address, int size, int access, int mmu_index, bool probing,
                 uintptr_t host_pc)
{
    static const int needs[] = {PAGE_READ, PAGE_WRITE, PAGE_EXECUTE};
    lib.cpu = cpu;
    Touch touch = space_touch(current_space, address, needs[access], access == ACCESS_STORE);
    if (unlikely(touch.result != TOUCH_DONE)) {
        if (probing)
            return false;
        StopReason reason = touch.result == TOUCH_REFUSED ? STOP_PAGE_FAULT : STOP_NO_MEMORY;
        stop_now((Stop){reason, needs[access], address}, host_pc);
    }
    if (unlikely(frames[touch.copied_from].flags & FRAME_CODE) && touch.entry & PAGE_EXECUTE) {
        /* The running code may be the old frame's, chained to more of the same. */
        tlb_flush();
        if (host_pc)
            stop_now((Stop){STOP_RESTART}, host_pc);
    }

    Frame *frame = &frames[entry_frame(touch.entry)];
    grow_if_thrashing(frame);
    if (access == ACCESS_FETCH && !(frame->flags & FRAME_CODE))
        become_code(frame);
    bool code = frame->flags & FRAME_CODE;
    int protection = touch.entry & PAGE_PROTECTION;
    if (!entry_owns_frame(touch.entry))
        protection &= ~PAGE_WRITE;
    if (!code)
        protection &= ~PAGE_EXECUTE;
    uint64_t physical = (uint64_t)entry_frame(touch.entry) << PAGE_BITS;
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

void tlb_install(void)
{
    library_redirect("tlb_reset_dirty_by_vaddr", leave_entries);
    pages_changed = flush_range;
    library_redirect("unicorn_fill_tlb", fill);
    lib.tlb_set_dirty = library_redirect("tlb_set_dirty", keep_checking_stores);
}

static size_t within_page(uint64_t address, size_t size)
{
    size_t room = PAGE_BYTES - PAGE_OFFSET(address);
    return size < room ? size : room;
}

TouchResult guest_read(Space *space, uint64_t address, void *to, size_t size, int needed)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t at = address + done;
        part = within_page(at, size - done);
        Entry entry = space_entry(space, at);
        if (!entry || (entry & needed) != (Entry)needed)
            return TOUCH_REFUSED;
        /* Frame 0 is never written, so it stands in for untouched pages. */
        memcpy((char *)to + done, frame_bytes(entry_frame(entry)) + PAGE_OFFSET(at), part);
    }
    return TOUCH_DONE;
}

TouchResult guest_write(Space *space, uint64_t address, const void *from, size_t size, int needed)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t at = address + done;
        part = within_page(at, size - done);
        Touch touch = space_touch(space, at, needed, true);
        if (touch.result != TOUCH_DONE)
            return touch.result;
        if (touch.copied_from)
            flush_range(space, PAGE_START(at), PAGE_START(at) + PAGE_BYTES);
        uint32_t frame = entry_frame(touch.entry);
        uint64_t physical = ((uint64_t)frame << PAGE_BITS) + PAGE_OFFSET(at);
        if (frames[frame].flags & FRAME_CODE)
            lib.invalidate_code(lib.uc, physical, physical + part);
        memcpy(arena + physical, (const char *)from + done, part);
    }
    return TOUCH_DONE;
}
