#include "decode.h"

/* What follows each opcode, sixteen to a row:
 *   .  nothing                  m  ModRM                    r  ModRM that always names registers
 *   b  a byte                   B  ModRM and a byte         w  two bytes
 *   z  two or four bytes        Z  ModRM and those          v  as many bytes as an operand has
 *   j  a branch's distance      a  an address               f  a far pointer
 *   e  three bytes              t  as B for `test`, or m    T  as Z for `test`, or m
 */
static const char one_byte[256] = "mmmmbz..mmmmbz.."
                                  "mmmmbz..mmmmbz.."
                                  "mmmmbz..mmmmbz.."
                                  "mmmmbz..mmmmbz.."
                                  "................"
                                  "................"
                                  "..mm....zZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZBBmmmmmmmmmmmm"
                                  "..........f....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.mmBZe.w..b.."
                                  "mmmmbb..mmmmmmmm"
                                  "bbbbbbbbjjfb...."
                                  "......tT......mm";
static const char two_bytes[256] = "mmmm.........m.B"
                                   "mmmmmmmmmmmmmmmm"
                                   "rrrr....mmmmmmmm"
                                   "................"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.mm..mmmm"
                                   "jjjjjjjjjjjjjjjj"
                                   "mmmmmmmmmmmmmmmm"
                                   "...mBm.....mBmmm"
                                   "mmmmmmmmmmBmmmmm"
                                   "mmBmBBBm........"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm";

/* Bytes past the end read as 0, and the place goes on counting. */
typedef struct {
    const uint8_t *code;
    size_t available, at;
} Reader;

static uint64_t take(Reader *reader, unsigned count)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < count; i++, reader->at++)
        if (reader->at < reader->available)
            value |= (uint64_t)reader->code[reader->at] << 8 * i;
    return value;
}

/* Gives false if the byte is no prefix. */
static bool note_prefix(X86Instruction *out, uint8_t byte)
{
    switch (byte) {
    case 0x26: case 0x2e: case 0x36: case 0x3e:
        if (!x86_is_64_bit())
            out->segment = byte >> 3 & 3;
        break;
    case 0x64: out->segment = X86_FS; break;
    case 0x65: out->segment = X86_GS; break;
    case 0x66: out->has_66 = true; break;
    case 0x67: out->has_67 = true; break;
    case 0xf0: out->has_lock = true; break;
    case 0xf2: case 0xf3: out->repeat = byte; break;
    default:
        if (byte >> 4 != 4 || !x86_is_64_bit())
            return false;
    }
    out->rex = byte >> 4 == 4 ? byte : 0;
    return true;
}

/* Gives the letter for what follows the opcode. */
static char take_opcode(X86Instruction *out, Reader *reader, uint8_t first)
{
    out->opcode = first;
    if (first != 0x0f)
        return one_byte[first];
    uint8_t second = take(reader, 1);
    out->opcode = 0x0f00 | second;
    if (second != 0x38 && second != 0x3a)
        return two_bytes[second];
    out->opcode = out->opcode << 8 | take(reader, 1);
    return second == 0x38 ? 'm' : 'B';
}

/* Each gives how many bytes of displacement there are, when the mode alone gives none. */
static unsigned name_16_bit_registers(X86Instruction *out)
{
    static const int8_t bases[] = {X86_BX, X86_BX, X86_BP, X86_BP, X86_SI, X86_DI, X86_BP, X86_BX};
    if ((out->modrm & 0xc7) == 6)
        return 2;
    out->address.base = bases[out->rm];
    if (out->rm < 4)
        out->address.index = out->rm & 1 ? X86_DI : X86_SI;
    return 0;
}

static unsigned name_registers(X86Instruction *out, Reader *reader)
{
    uint8_t base = out->modrm & 7;
    bool has_sib = base == X86_SP;
    if (has_sib) {
        uint8_t sib = take(reader, 1), index = (sib >> 3 & 7) | (out->rex & X86_REX_X) << 2;
        base = sib & 7;
        out->address.scale = sib >> 6;
        out->address.index = index == X86_SP ? X86_NONE : index;
    }
    if (base == X86_BP && out->modrm < 0x40) {
        out->address.is_relative = !has_sib && x86_is_64_bit();
        return 4;
    }
    out->address.base = base | (out->rex & X86_REX_B) << 3;
    return 0;
}

static void take_address(X86Instruction *out, Reader *reader)
{
    X86Address *address = &out->address;
    *address = (X86Address){.base = X86_NONE, .index = X86_NONE};
    bool is_long = out->address_size > 2;
    unsigned size = is_long ? name_registers(out, reader) : name_16_bit_registers(out);
    if (out->modrm >= 0x40)
        size = out->modrm < 0x80 ? 1 : is_long ? 4 : 2;
    out->displacement_at = reader->at;
    uint32_t bits = take(reader, size);
    address->displacement = size == 1 ? (int8_t)bits : size == 2 ? (int16_t)bits : (int32_t)bits;
    bool on_stack = address->base == X86_SP || address->base == X86_BP;
    address->segment = out->segment != X86_NONE ? out->segment : on_stack ? X86_SS : X86_DS;
}

static void take_modrm(X86Instruction *out, Reader *reader, bool may_name_memory)
{
    out->modrm = take(reader, 1);
    out->digit = out->modrm >> 3 & 7;
    out->reg = out->digit | (out->rex & X86_REX_R) << 1;
    out->rm = (out->modrm & 7) | (out->rex & X86_REX_B) << 3;
    out->has_memory = may_name_memory && out->modrm < 0xc0;
    out->displacement_at = reader->at;
    if (out->has_memory)
        take_address(out, reader);
}

static unsigned immediate_size(const X86Instruction *instruction, char shape)
{
    unsigned short_or_long = instruction->operand_size == 2 ? 2 : 4;
    switch (shape) {
    case 'b': case 'B': return 1;
    case 'w': return 2;
    case 'e': return 3;
    case 'z': case 'Z': return short_or_long;
    case 'v': return instruction->operand_size;
    case 'a': return instruction->address_size;
    case 'f': return short_or_long + 2;
    /* Intel's chips ignore the operand size of a near branch in 64-bit code. */
    case 'j': return x86_is_64_bit() ? 4 : short_or_long;
    case 't': return instruction->digit < 2;
    case 'T': return instruction->digit < 2 ? short_or_long : 0;
    default: return 0;
    }
}

X86Decoding x86_decode(X86Instruction *out, uint64_t pc, const uint8_t *code, size_t available)
{
    Reader reader = {code, available < X86_LONGEST ? available : X86_LONGEST};
    *out = (X86Instruction){.pc = pc, .segment = X86_NONE};
    uint8_t first;
    while (note_prefix(out, first = take(&reader, 1))) {}
    out->selector = out->repeat ?: out->has_66 ? 0x66 : 0;
    out->operand_size = out->rex & X86_REX_W ? 8 : out->has_66 ? 2 : 4;
    out->address_size = lib.isa->register_bits / 8 >> out->has_67;
    out->opcode_at = reader.at - 1;
    char shape = take_opcode(out, &reader, first);
    out->modrm_at = out->displacement_at = reader.at;
    if (strchr("mrBZtT", shape))
        take_modrm(out, &reader, shape != 'r');
    out->immediate_at = reader.at;
    out->immediate = take(&reader, immediate_size(out, shape));
    out->length = reader.at;
    if (reader.at <= reader.available)
        return X86_DECODED;
    return available < X86_LONGEST ? X86_CUT_SHORT : X86_TOO_LONG;
}
