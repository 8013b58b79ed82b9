#include "control.h"

enum { TOP_SHIFT = 11, TOP_BITS = 7 << TOP_SHIFT };
enum { CONTROL_BITS = 0x1f3f, CONTROL_ONES = 0x40, FIRST_CONTROL = 0x37f };
enum { TAG_VALID, TAG_ZERO, TAG_SPECIAL, TAG_EMPTY };
enum { OPCODE_BITS = 0x7ff, MXCSR_BITS = 0xffff };

/* The fields of an environment, each of two or four bytes. */
enum { CONTROL, STATUS, TAGS, IP, CODE_SELECTOR, DATA_ADDRESS, DATA_SELECTOR, FIELDS };
#define REGISTER_BYTES 10
#define SAVED_BYTES (4 * FIELDS + 8 * REGISTER_BYTES)

/* What `fxsave` writes. Without REX.W a pointer is an offset and a selector. */
typedef struct {
    uint16_t control, status, in_use, opcode;
    uint64_t ip, data_address;
    uint32_t mxcsr, mxcsr_bits;
    X87Register stack[8];
    uint8_t xmm[16][16];
} Extended;
#define EXTENDED_BYTES 512

/* An exception is pending for as long as its flag is set and its mask is not. */
static void set_words(X86State *state, unsigned control, unsigned status)
{
    bool pending = status & ~control & EXCEPTIONS;
    state->x87_control = (control & CONTROL_BITS) | CONTROL_ONES;
    state->x87_status = (status & ~(TOP_BITS | PENDING)) | (pending ? PENDING : 0);
    state->x87_top = (status & TOP_BITS) >> TOP_SHIFT;
}

uint64_t x87_status_word(X86State *state)
{
    return state->x87_status | state->x87_top << TOP_SHIFT;
}

uint64_t x87_control_word(X86State *state)
{
    return state->x87_control;
}

void x87_set_control_word(X86State *state, uint64_t word)
{
    set_words(state, word, x87_status_word(state));
}

void x87_status_to_ax(X86State *state)
{
    state->registers[X86_AX] = (state->registers[X86_AX] & ~0xffffull) | x87_status_word(state);
}

void x87_clear_exceptions(X86State *state)
{
    state->x87_status &= CONDITIONS;
}

void x87_initialize(X86State *state)
{
    set_words(state, FIRST_CONTROL, 0);
    memset(state->x87_empty, true, sizeof state->x87_empty);
    state->x87_opcode = state->x87_code_selector = state->x87_data_selector = 0;
    state->x87_ip = state->x87_data_address = 0;
}

static unsigned tag_word(const X86State *state)
{
    unsigned tags = 0;
    for (int i = 0; i < 8; i++) {
        Float80 x = st(state, i);
        unsigned tag = is_normal(x) ? TAG_VALID : is_zero(x) ? TAG_ZERO : TAG_SPECIAL;
        tags |= (is_empty(state, i) ? TAG_EMPTY : tag) << 2 * physical(state, i);
    }
    return tags;
}

/* Gives the size of a field, which is also the alignment that the flag AC asks for. */
static unsigned check_fields(const X86State *state, uint64_t address, unsigned operand_size,
                             uintptr_t host_pc)
{
    unsigned size = operand_size == 2 ? 2 : 4;
    if (state->flags & X86_AC && address % size)
        x86_raise(X86_ALIGNMENT_CHECK, 0, host_pc);
    return size;
}

/* Gives how many bytes it takes. */
static unsigned pack_environment(X86State *state, uint8_t *image, unsigned size)
{
    const uint32_t ones = 0xffff0000;
    uint32_t fields[FIELDS] = {
        [CONTROL] = ones | state->x87_control,
        [STATUS] = ones | x87_status_word(state),
        [TAGS] = ones | tag_word(state),
        [IP] = state->x87_ip,
        [CODE_SELECTOR] = (uint32_t)state->x87_opcode << 16 | state->x87_code_selector,
        [DATA_ADDRESS] = state->x87_data_address,
        [DATA_SELECTOR] = ones | state->x87_data_selector,
    };
    for (int i = 0; i < FIELDS; i++)
        memcpy(image + size * i, &fields[i], sizeof *fields);
    return size * FIELDS;
}

static void unpack_environment(X86State *state, const uint8_t *image, unsigned size)
{
    uint32_t fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        memcpy(&fields[i], image + size * i, sizeof *fields);
        fields[i] &= UINT32_MAX >> (32 - 8 * size);
    }
    set_words(state, fields[CONTROL], fields[STATUS]);
    for (int i = 0; i < 8; i++)
        state->x87_empty[i] = (fields[TAGS] >> 2 * i & 3) == TAG_EMPTY;
    state->x87_ip = fields[IP];
    state->x87_code_selector = fields[CODE_SELECTOR];
    state->x87_opcode = fields[CODE_SELECTOR] >> 16 & OPCODE_BITS;
    state->x87_data_address = fields[DATA_ADDRESS];
    state->x87_data_selector = fields[DATA_SELECTOR];
}

void x87_save_environment(X86State *state, uint64_t address, unsigned operand_size)
{
    uint8_t image[SAVED_BYTES];
    unsigned size = check_fields(state, address, operand_size, HOST_PC);
    x86_write(state, address, image, pack_environment(state, image, size), HOST_PC);
    x87_set_control_word(state, state->x87_control | EXCEPTIONS);
}

void x87_load_environment(X86State *state, uint64_t address, unsigned operand_size)
{
    WAIT(state);
    uint8_t image[SAVED_BYTES] = {0};
    unsigned size = check_fields(state, address, operand_size, HOST_PC);
    x86_read(state, address, image, size * FIELDS, HOST_PC);
    unpack_environment(state, image, size);
}

void x87_save(X86State *state, uint64_t address, unsigned operand_size)
{
    uint8_t image[SAVED_BYTES];
    unsigned size = check_fields(state, address, operand_size, HOST_PC);
    unsigned used = pack_environment(state, image, size);
    for (int i = 0; i < 8; i++, used += REGISTER_BYTES)
        memcpy(image + used, &state->x87[physical(state, i)], REGISTER_BYTES);
    x86_write(state, address, image, used, HOST_PC);
    x87_initialize(state);
}

void x87_load_saved(X86State *state, uint64_t address, unsigned operand_size)
{
    WAIT(state);
    uint8_t image[SAVED_BYTES];
    unsigned size = check_fields(state, address, operand_size, HOST_PC), used = size * FIELDS;
    x86_read(state, address, image, used + 8 * REGISTER_BYTES, HOST_PC);
    unpack_environment(state, image, size);
    for (int i = 0; i < 8; i++, used += REGISTER_BYTES)
        memcpy(&state->x87[physical(state, i)], image + used, REGISTER_BYTES);
}

static unsigned xmm_count(void)
{
    return x86_is_64_bit() ? 16 : 8;
}

/* Gives how many bytes of the image are used. */
static unsigned check_extended(X86State *state, uint64_t address, bool writes, uintptr_t host_pc)
{
    if (address % 16)
        x86_raise(X86_PROTECTION_FAULT, 0, host_pc);
    x86_probe(state, address, EXTENDED_BYTES, writes, host_pc);
    return offsetof(Extended, xmm) + 16 * xmm_count();
}

static uint64_t far_pointer(uint64_t offset, uint16_t selector, unsigned operand_size)
{
    return operand_size == 8 ? offset : (uint64_t)selector << 32 | (uint32_t)offset;
}

void x87_save_extended(X86State *state, uint64_t address, unsigned operand_size)
{
    unsigned used = check_extended(state, address, true, HOST_PC);
    Extended image;
    memset(&image, 0, sizeof image);
    image.control = state->x87_control;
    image.status = x87_status_word(state);
    image.opcode = state->x87_opcode;
    image.ip = far_pointer(state->x87_ip, state->x87_code_selector, operand_size);
    image.data_address =
        far_pointer(state->x87_data_address, state->x87_data_selector, operand_size);
    image.mxcsr = state->mxcsr;
    image.mxcsr_bits = MXCSR_BITS;
    for (int i = 0; i < 8; i++) {
        image.in_use |= !state->x87_empty[i] << i;
        memcpy(&image.stack[i], &state->x87[physical(state, i)], REGISTER_BYTES);
    }
    for (unsigned i = 0; i < xmm_count(); i++)
        memcpy(image.xmm[i], &state->xmm[i], sizeof *image.xmm);
    x86_write(state, address, &image, used, HOST_PC);
}

void x87_load_extended(X86State *state, uint64_t address, unsigned operand_size)
{
    Extended image;
    x86_read(state, address, &image, check_extended(state, address, false, HOST_PC), HOST_PC);
    if (image.mxcsr & ~MXCSR_BITS)
        x86_raise(X86_PROTECTION_FAULT, 0, HOST_PC);
    bool wide = operand_size == 8;
    set_words(state, image.control, image.status);
    state->x87_opcode = image.opcode & OPCODE_BITS;
    state->x87_ip = wide ? image.ip : (uint32_t)image.ip;
    state->x87_code_selector = wide ? 0 : image.ip >> 32;
    state->x87_data_address = wide ? image.data_address : (uint32_t)image.data_address;
    state->x87_data_selector = wide ? 0 : image.data_address >> 32;
    state->mxcsr = image.mxcsr;
    for (int i = 0; i < 8; i++) {
        state->x87_empty[i] = !(image.in_use >> i & 1);
        memcpy(&state->x87[physical(state, i)], &image.stack[i], REGISTER_BYTES);
    }
    for (unsigned i = 0; i < xmm_count(); i++)
        memcpy(&state->xmm[i], image.xmm[i], sizeof *image.xmm);
}
