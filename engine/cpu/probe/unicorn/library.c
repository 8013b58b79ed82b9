/* Finds functions in libunicorn, and redirects a few of its calls to the probes.
 *
 * The library calls its own exported functions through its global offset table, so rewriting an
 * entry there does what LD_PRELOAD would, without depending on the order of loading.
 */
#define _GNU_SOURCE
#include "library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const ElfW(Rela) *entries;
    /* The first `relative` entries name no symbol. They are nine tenths of all. */
    size_t bytes, relative;
} Relocations;

Library lib;

static struct {
    void *handle;
    uintptr_t base;
    const ElfW(Phdr) *segments, *segments_end;
    const ElfW(Sym) *symbols;
    Relocations calls, data;
} image;

bool library_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (library_is_fit())
        vsnprintf(lib.refusal, sizeof lib.refusal, format, arguments);
    va_end(arguments);
    return false;
}

bool library_expect(bool holds, const char *what)
{
    return holds ? library_is_fit() : library_refuse("it differs in %s", what);
}

static void *find(const char *name, const char *suffix)
{
    char full[96];
    snprintf(full, sizeof full, "%s%s", name, suffix);
    void *address = dlsym(image.handle, full);
    if (!address)
        library_refuse("it lacks %s", full);
    return address;
}

void *library_find(const char *name)
{
    return find(name, lib.isa->suffix);
}

static int find_segments(struct dl_phdr_info *object, size_t size, void *unused)
{
    if (object->dlpi_addr != image.base)
        return false;
    image.segments = object->dlpi_phdr;
    image.segments_end = object->dlpi_phdr + object->dlpi_phnum;
    return true;
}

/* glibc has added the load address to these entries already; musl has not. */
static const void *loaded(uintptr_t address)
{
    return (const void *)(address < image.base ? image.base + address : address);
}

static bool read_image(const char *path)
{
    struct link_map *map;
    image.handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!image.handle || dlinfo(image.handle, RTLD_DI_LINKMAP, &map))
        return false;
    image.base = map->l_addr;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
        case DT_SYMTAB: image.symbols = loaded(entry->d_un.d_ptr); break;
        case DT_JMPREL: image.calls.entries = loaded(entry->d_un.d_ptr); break;
        case DT_PLTRELSZ: image.calls.bytes = entry->d_un.d_val; break;
        case DT_RELA: image.data.entries = loaded(entry->d_un.d_ptr); break;
        case DT_RELASZ: image.data.bytes = entry->d_un.d_val; break;
        case DT_RELACOUNT: image.data.relative = entry->d_un.d_val; break;
        }
    }
    return image.symbols && dl_iterate_phdr(find_segments, NULL);
}

static Extent extent_of(const ElfW(Phdr) *segment, unsigned needed)
{
    const char *start = (const char *)(image.base + segment->p_vaddr);
    bool suits = segment->p_type == PT_LOAD && segment->p_flags & needed;
    return (Extent){start, start + (suits ? segment->p_filesz : 0)};
}

Extent library_data(void)
{
    Extent largest = {0};
    for (const ElfW(Phdr) *segment = image.segments; segment < image.segments_end; segment++) {
        Extent one = extent_of(segment, PF_W);
        if (one.end - one.start > largest.end - largest.start)
            largest = one;
    }
    return largest;
}

bool library_says(const char *pointer, const char *text)
{
    size_t size = strlen(text) + 1;
    for (const ElfW(Phdr) *segment = image.segments; segment < image.segments_end; segment++) {
        Extent one = extent_of(segment, PF_R);
        if (one.start <= pointer && pointer <= one.end - size)
            return !memcmp(pointer, text, size);
    }
    return false;
}

static int rewrite(Relocations table, const void *original, void *replacement)
{
    uintptr_t host_page = sysconf(_SC_PAGESIZE);
    int rewritten = 0;
    for (size_t i = table.relative; i < table.bytes / sizeof *table.entries; i++) {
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

bool library_redirect_if_called(const char *name, void *replacement)
{
    void *original = library_find(name);
    return original && rewrite(image.calls, original, replacement) +
                           rewrite(image.data, original, replacement);
}

void *library_redirect(const char *name, void *replacement)
{
    if (!library_redirect_if_called(name, replacement))
        library_refuse("its calls of %s cannot be redirected", name);
    return library_find(name);
}

static bool check_version(void)
{
    __typeof__(uc_version) *version_of = find("uc_version", "");
    unsigned version = version_of ? version_of(NULL, NULL) : 0;
    char text[32];
    snprintf(text, sizeof text, "%u.%u.%u%s", version >> 24, version >> 16 & 255,
             version >> 8 & 255, (version & 255) == 255 ? "" : " (not a release)");
    return !strcmp(text, UNICORN_VERSION) || library_refuse("it is version %s", text);
}

bool library_open(const char *path, uc_engine *uc, const Isa *isa)
{
    lib.uc = uc;
    lib.isa = isa;
    if (!read_image(path))
        return library_refuse("it has no dynamic section");
    if (!check_version())
        return false;
#define LOOK_UP(name) lib.name = find("uc_" #name, "");
    PUBLIC_FUNCTIONS(LOOK_UP)
    lib.tlb_set_page = library_find("tlb_set_page");
    lib.tlb_flush = library_find("tlb_flush");
    lib.tlb_flush_page = library_find("tlb_flush_page");
    lib.invalidate_code = library_find("tb_invalidate_phys_range");
    lib.leave_code = library_find("cpu_loop_exit_restore");
    return library_is_fit();
}
