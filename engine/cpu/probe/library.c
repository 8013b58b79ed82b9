/* Finds functions in libunicorn, and redirects a few of its calls to the probes.
 *
 * The library calls its own exported functions through its global offset table, so rewriting an
 * entry there does what LD_PRELOAD would, without depending on the order of loading.
 */
#define _GNU_SOURCE
#include "library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

Library lib;

static const char *const suffixes[] = {"_arm", "_aarch64", "_mipsel", "_x86_64", "_x86_64"};
static void *handle;
static char missing[96];

typedef struct {
    const ElfW(Rela) *entries;
    size_t bytes;
} Relocations;

static struct {
    uintptr_t base;
    const ElfW(Sym) *symbols;
    Relocations calls, data;
} image;

static void *find(const char *name, const char *suffix)
{
    char full[sizeof missing];
    snprintf(full, sizeof full, "%s%s", name, suffix);
    void *address = dlsym(handle, full);
    if (!address)
        strcpy(missing, full);
    return address;
}

void *library_find(const char *name)
{
    return find(name, suffixes[lib.target]);
}

GuestRegister library_find_register(int id)
{
    bool wide = lib.target == TARGET_AARCH64 || lib.target == TARGET_X86_64;
    GuestRegister where = {lib.cpu, wide ? UINT64_MAX : UINT32_MAX};
    uint64_t value = 0, mark = 0x5eed1e55b10c3a70 & where.mask;
    lib.reg_read(lib.uc, id, &value);
    lib.reg_write(lib.uc, id, &mark);
    /* The registers follow QEMU's CPUState, in the same allocation. */
    while (guest_register(where) != mark)
        where.address += 4;
    lib.reg_write(lib.uc, id, &value);
    return where;
}

const char *library_missing(void)
{
    return missing[0] ? missing : NULL;
}

/* glibc has added the load address to these entries already; musl has not. */
static const void *loaded(uintptr_t address)
{
    return (const void *)(address < image.base ? image.base + address : address);
}

static bool read_dynamic_section(void)
{
    struct link_map *map;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map))
        return false;
    image.base = map->l_addr;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
        case DT_SYMTAB: image.symbols = loaded(entry->d_un.d_ptr); break;
        case DT_JMPREL: image.calls.entries = loaded(entry->d_un.d_ptr); break;
        case DT_PLTRELSZ: image.calls.bytes = entry->d_un.d_val; break;
        case DT_RELA: image.data.entries = loaded(entry->d_un.d_ptr); break;
        case DT_RELASZ: image.data.bytes = entry->d_un.d_val; break;
        }
    }
    return image.symbols;
}

static int rewrite(Relocations table, const void *original, void *replacement)
{
    uintptr_t host_page = sysconf(_SC_PAGESIZE);
    int rewritten = 0;
    for (size_t i = 0; i < table.bytes / sizeof *table.entries; i++) {
        const ElfW(Rela) *entry = &table.entries[i];
        size_t symbol = ELF64_R_SYM(entry->r_info);
        if (!symbol || image.base + image.symbols[symbol].st_value != (uintptr_t)original)
            continue;
        uintptr_t slot = image.base + entry->r_offset;
        if (mprotect((void *)(slot & -host_page), host_page, PROT_READ | PROT_WRITE))
            return 0;
        *(void **)slot = replacement;
        rewritten++;
    }
    return rewritten;
}

void *library_redirect(const char *name, void *replacement)
{
    void *original = library_find(name);
    if (original && !(rewrite(image.calls, original, replacement) +
                      rewrite(image.data, original, replacement)))
        snprintf(missing, sizeof missing, "a relocation for %s", name);
    return original;
}

const char *library_open(const char *path, uc_engine *uc, Target target)
{
    lib.uc = uc;
    lib.target = target;
    handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle || !read_dynamic_section())
        return "a dynamic section";
    lib.emu_start = find("uc_emu_start", "");
    lib.emu_stop = find("uc_emu_stop", "");
    lib.hook_add = find("uc_hook_add", "");
    lib.reg_read = find("uc_reg_read", "");
    lib.reg_write = find("uc_reg_write", "");
    lib.mem_map_ptr = find("uc_mem_map_ptr", "");
    lib.context_alloc = find("uc_context_alloc", "");
    lib.context_size = find("uc_context_size", "");
    lib.context_save = find("uc_context_save", "");
    lib.context_restore = find("uc_context_restore", "");
    lib.tlb_set_page = library_find("tlb_set_page");
    lib.tlb_flush = library_find("tlb_flush");
    lib.tlb_flush_page = library_find("tlb_flush_page");
    lib.invalidate_code = library_find("tb_invalidate_phys_range");
    lib.leave_code = library_find("cpu_loop_exit_restore");
    return library_missing();
}
