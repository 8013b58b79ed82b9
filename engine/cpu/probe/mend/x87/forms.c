#include "forms.h"

#include "control.h"
#include "transcendental.h"

/* The low bits of the opcode, and the digit in ModRM. */
#define GROUP(opcode, digit) ((opcode) % 8 * 8 + (digit))

static Form act(Action *action, Plan plan)
{
    return (Form){ACTS, action, plan};
}

static Form calculate(Calculation *how, Plan plan)
{
    return (Form){ACTS, x87_calculate, plan, how};
}

static Form compare(unsigned other, unsigned pops, unsigned variant)
{
    Plan plan = {.second = other, .pops = pops, .variant = variant};
    return (Form){variant & SETS_FLAGS ? WRITES_FLAGS : ACTS, x87_test, plan};
}

/* The eight operations of ST(0) and another operand that a digit chooses among. */
static Form operate(unsigned digit, unsigned other, unsigned target, unsigned pops)
{
    static Calculation *const OPERATORS[] = {x87_add, x87_multiply, NULL, NULL,
                                             x87_subtract, x87_subtract, x87_divide, x87_divide};
    if (!OPERATORS[digit])
        return compare(other, pops + digit % 2, 0);
    bool reversed = digit == 5 || digit == 7;
    Plan plan = {reversed ? other : 0, reversed ? 0 : other, target, pops};
    Action *faster = digit == 1 ? x87_calculate_product : x87_calculate_sum;
    return (Form){ACTS, digit < 6 ? faster : x87_calculate, plan, OPERATORS[digit]};
}

static Form load(Format format)
{
    return act(x87_load, (Plan){.first = MEMORY, .format = format});
}

static Form store(Format format, unsigned pops, unsigned variant)
{
    return (Form){STORES, NULL, {.pops = pops, .format = format, .variant = variant}};
}

static Form with_memory(uint8_t opcode, unsigned digit)
{
    Format format = opcode % 8 / 2;
    if (opcode % 2 == 0) {
        Form form = operate(digit, MEMORY, 0, 0);
        form.plan.format = format;
        return form;
    }
    if (digit == 0)
        return load(format);
    if (digit == 2 || digit == 3)
        return store(format, digit == 3, 0);
    switch (GROUP(opcode, digit)) {
    case GROUP(0xd9, 4): return (Form){TRANSFERS, x87_load_environment};
    case GROUP(0xd9, 5): return (Form){LOADS_WORD, x87_set_control_word};
    case GROUP(0xd9, 6): return (Form){TRANSFERS, x87_save_environment};
    case GROUP(0xd9, 7): return (Form){STORES_WORD, x87_control_word};
    case GROUP(0xdb, 1): return store(INT32, 1, TRUNCATES);
    case GROUP(0xdb, 5): return load(EXTENDED);
    case GROUP(0xdb, 7): return store(EXTENDED, 1, 0);
    case GROUP(0xdd, 1): return store(INT64, 1, TRUNCATES);
    case GROUP(0xdd, 4): return (Form){TRANSFERS, x87_load_saved};
    case GROUP(0xdd, 6): return (Form){TRANSFERS, x87_save};
    case GROUP(0xdd, 7): return (Form){STORES_WORD, x87_status_word};
    case GROUP(0xdf, 1): return store(INT16, 1, TRUNCATES);
    case GROUP(0xdf, 4): return load(DECIMAL);
    case GROUP(0xdf, 5): return load(INT64);
    case GROUP(0xdf, 6): return store(DECIMAL, 1, 0);
    case GROUP(0xdf, 7): return store(INT64, 1, 0);
    }
    return (Form){UNDEFINED};
}

/* Those whose ModRM byte names no register. */
static Form without_operands(uint8_t opcode, uint8_t modrm)
{
    const Plan into_next = {.second = 1, .target = 1, .pops = 1}, angle = {.variant = OF_ANGLE};
    const Plan remainder = {.second = 1, .variant = OF_REMAINDER}, by_bits = {.variant = modrm % 8};
    switch (opcode << 8 | modrm) {
    case 0xd9d0: return (Form){ACTS, x87_wait};
    case 0xd9e0 ... 0xd9e1: return act(x87_change_sign, by_bits);
    /* Where nothing is loaded, the operand in memory is zero. */
    case 0xd9e4: return compare(MEMORY, 0, 0);
    case 0xd9e5: return act(x87_examine, (Plan){0});
    case 0xd9e8 ... 0xd9ee: return act(x87_load_constant, by_bits);
    case 0xd9f0: return calculate(x87_power_less_one, (Plan){0});
    case 0xd9f1: return calculate(x87_logarithm, into_next);
    case 0xd9f2: return (Form){ACTS, x87_split, angle, x87_tangent};
    case 0xd9f3: return calculate(x87_arctangent, into_next);
    case 0xd9f4: return (Form){ACTS, x87_split, {0}, x87_extract};
    case 0xd9f5: return calculate(x87_nearest_remainder, remainder);
    case 0xd9f6 ... 0xd9f7: return act(x87_rotate, by_bits);
    case 0xd9f8: return calculate(x87_remainder, remainder);
    case 0xd9f9: return calculate(x87_logarithm_of_one_more, into_next);
    case 0xd9fa: return calculate(x87_square_root, (Plan){0});
    case 0xd9fb: return (Form){ACTS, x87_split, angle, x87_sine_and_cosine};
    case 0xd9fc: return calculate(x87_round_to_integer, (Plan){0});
    case 0xd9fd: return calculate(x87_scale, (Plan){.second = 1});
    case 0xd9fe: return calculate(x87_sine, angle);
    case 0xd9ff: return calculate(x87_cosine, angle);
    case 0xdae9: return compare(1, 2, ALLOWS_QUIET_NAN);
    /* These meant something to the 8087 and the 80287. */
    case 0xdbe0: case 0xdbe1: case 0xdbe4: return (Form){IGNORED};
    case 0xdbe2: return (Form){CONTROLS, x87_clear_exceptions};
    case 0xdbe3: return (Form){CONTROLS, x87_initialize};
    case 0xded9: return compare(1, 2, 0);
    case 0xdfe0: return (Form){CONTROLS, x87_status_to_ax};
    }
    return (Form){UNDEFINED};
}

/* With the aliases of `fcom`, `fxch` and `fstp` that the manuals leave out, and every chip has. */
static Form with_register(uint8_t opcode, uint8_t modrm)
{
    unsigned digit = modrm / 8 % 8, i = modrm % 8;
    if (opcode == 0xd8)
        return operate(digit, i, 0, 0);
    if (opcode == 0xdc || (opcode == 0xde && digit != 3))
        return operate(digit, i, i, opcode == 0xde);
    if ((opcode == 0xda || opcode == 0xdb) && digit < 4)
        return (Form){READS_FLAGS, x87_move_if, {.first = i, .variant = opcode % 2 * 4 + digit}};
    switch (GROUP(opcode, digit)) {
    case GROUP(0xd9, 0):
        return act(x87_load, (Plan){.first = i});
    case GROUP(0xd9, 1): case GROUP(0xdd, 1): case GROUP(0xdf, 1):
        return act(x87_exchange, (Plan){.target = i});
    case GROUP(0xdd, 2):
        return act(x87_copy, (Plan){.target = i});
    case GROUP(0xd9, 3):
        return act(x87_copy, (Plan){.target = i, .pops = 1, .variant = SKIPS_EMPTY});
    case GROUP(0xdd, 3): case GROUP(0xdf, 2): case GROUP(0xdf, 3):
        return act(x87_copy, (Plan){.target = i, .pops = 1});
    case GROUP(0xdd, 0): case GROUP(0xdf, 0):
        return act(x87_free, (Plan){.target = i, .pops = opcode == 0xdf});
    case GROUP(0xdd, 4): case GROUP(0xdd, 5):
        return compare(i, digit == 5, ALLOWS_QUIET_NAN);
    case GROUP(0xdb, 5): case GROUP(0xdf, 5):
        return compare(i, opcode == 0xdf, SETS_FLAGS | ALLOWS_QUIET_NAN);
    case GROUP(0xdb, 6): case GROUP(0xdf, 6):
        return compare(i, opcode == 0xdf, SETS_FLAGS);
    }
    return without_operands(opcode, modrm);
}

Form x87_form(uint8_t opcode, uint8_t modrm)
{
    return modrm < 0xc0 ? with_memory(opcode, modrm / 8 % 8) : with_register(opcode, modrm);
}
