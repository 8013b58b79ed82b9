"""Which operation an instruction is, and what a core's finer figures do to its schedule."""

import numpy as np
import pytest
from support.toy_core import IN_ORDER, OUT_OF_ORDER, TOY, core_cycles, facts_of, loop

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.device_file import from_toml, to_toml
from blockwatt.costs.devices.timings import OPERATIONS, timing_of
from blockwatt.costs.isa import TABLES
from blockwatt.costs.isa.forms import Form
from blockwatt.costs.models.pipeline.core import branch_lags
from blockwatt.costs.models.pipeline.steps import block_steps

EXAMPLES = {
    "a64": {
        "movk x0, #1, lsl #16": "constant",
        "mov x0, #1; movk x0, #1, lsl #16": "fused constant",
        "adrp x0, #0x1000; add x0, x0, #8": "fused constant",
        "adrp x0, #0x1000; add x1, x2, #8": "immediate",
        "cmp x0, x1; b.ne #0x1000": "fused branch",
        "add x0, x0, x1; b.ne #0x1000": "conditional branch",
        "add x0, x1, x2, lsl #4": "scaled add",
        "add x0, x1, x2, lsl #5": "shifted integer",
        "add x0, x1, w2, sxtw #2": "shifted integer",
        "eor x0, x1, x2, ror #7": "shifted logic",
        "bfxil w0, w1, #0, #8": "bit insert",
        "madd x0, x1, x2, x3": "multiply add 64",
        "smaddl x0, w1, w2, x3": "widening multiply",
        "ldrh w0, [x1, x2, lsl #1]": "halfword index load",
        "ldrh w0, [x1, #2]": "narrow load",
        "ldr w0, [x1, w2, uxtw #2]": "indexed load",
        "ldr d0, [x1]": "float load",
        "ld1 {v0.s}[1], [x1]": "lane load",
        "ld3 {v0.8b, v1.8b, v2.8b}, [x1]": "structure load",
        "ldaxr x0, [x1]": "exclusive",
        "ldaddal x0, x1, [x2]": "atomic",
        "blr x1": "indirect call",
        "dmb ish": "barrier",
        "fmov d0, x1": "transfer in",
        "mov v0.s[1], w1": "transfer in",
        "umov w0, v1.b[3]": "transfer",
        "scvtf d0, w1": "convert from integer",
        "fcvtzs w0, d1": "convert to integer",
        "fsqrt v0.2d, v1.2d": "vector double root",
        "fdiv v0.8h, v1.8h, v2.8h": "vector divide",
        "uaddlv h0, v1.16b": "long reduce",
        "sqdmlal2 v0.2d, v1.4s, v2.4s": "long vector multiply",
        "udot v0.4s, v1.16b, v2.16b": "dot product",
    },
    "a32": {
        "movw r0, #1; movt r0, #2": "fused constant",
        "ldrsh r0, [r1]": "narrow load",
        "vmov d0, r1, r2": "transfer in",
        "vmov r1, r2, d0": "transfer",
        "vmla.f64 d0, d1, d2": "double multiply add",
        "vmla.f32 q0, q1, q2": "vector float multiply add",
        "vmla.i32 q0, q1, q2": "vector multiply 32",
        "vmull.p8 q0, d1, d2": "polynomial multiply",
        "vsqrt.f64 d0, d1": "double root",
        "vshl.u32 q0, q1, q2": "vector variable shift",
        "vst2.16 {d0, d1}, [r0]": "structure store",
        "strex r0, r1, [r2]": "exclusive",
    },
    "x86_64": {
        "xor eax, eax": "constant",
        "movzx eax, bl": "extend",
        "sete al": "set",
        "lea rax, [rbx + rcx*4 + 8]": "long address",
        "shld rax, r9, 3": "double shift 64",
        "shld eax, r9d, 3": "double shift",
        "movdqu xmm0, xmmword ptr [rdi]": "unaligned load",
        "movsd xmm0, qword ptr [rdi]": "float load",
        "movq xmm0, rax": "transfer in",
        "movq rax, xmm0": "transfer",
        "mulpd xmm0, xmm1": "vector double multiply",
        "call qword ptr [rax + 8]": "indirect call",
        "call 0x1000": "call",
        "push rbx": "push",
        "fsin": "transcendental",
    },
    "mips32": {"mul.d $f0, $f2, $f4": "double multiply", "sqrt.s $f0, $f2": "float root"},
}


@pytest.mark.parametrize("mode", EXAMPLES)
def test_the_last_instruction_is_the_operation_that_the_manuals_time_it_as(mode):
    def operation(text):
        lines = [line.partition(" ") for line in text.split("; ")]
        forms = tuple(Form(mode, *TABLES[mode].form(name, rest)).name for name, _, rest in lines)
        return block_steps(text.replace("; ", "\n"), forms)[-1].operation

    assert {text: operation(text) for text in EXAMPLES[mode]} == EXAMPLES[mode]
    assert set(EXAMPLES[mode].values()) <= set(OPERATIONS)


def with_rows(rows, **pipeline):
    device = from_toml(TOY.replace("[timings]\n", f"[timings]\n{rows}\n"))
    return edits.apply_settings(device, [f"pipeline.{key}={n}" for key, n in pipeline.items()])


def test_only_an_early_result_makes_an_address_sooner():
    rows = '"indexed load" = { latency = 3, ports = "l", early = 2 }'
    device = with_rows(rows, address_cycles=2)
    assert loop(device, "ldr x0, [x0]") == 3 + 2
    assert loop(device, "ldr x0, [x1, x0]") == 3
    assert loop(device, "ldr x0, [x1, x0]; add x0, x0, #1") == 3 + 1 + 2


def test_a_wide_instruction_takes_slots_for_each_half():
    device = with_rows("vector = { beat_slots = 2 }")
    assert loop(device, "add v0.2s, v1.2s, v2.2s") == (2 + 1) / 2
    assert loop(device, "add v0.4s, v1.4s, v2.4s") == (4 + 1) / 2


@pytest.mark.parametrize(("near", "cycles"), [(2, 2), (1, 8)])
def test_a_loop_with_too_many_taken_branches_waits_for_each(near, cycles):
    device = with_rows("", near_branches=near, far_branch_cycles=3, fetch_bytes=8)
    blocks = ["nop; b #0x100c", "nop", "nop; b #0x1000"]
    assert core_cycles(device, facts_of(blocks, [1000, 0, 1000]))[[0, 2]].sum() == cycles


def test_a_misprediction_costs_more_the_later_its_condition_is_known():
    def lag(device, tested):
        body = f"ldr x0, [x9]; mul w0, w0, w0; add x1, x1, #1; cbnz {tested}, #0x1000"
        return branch_lags(device, facts_of([body], [1000]))[0]

    # A load of 3 and a multiply of 5 from the round's start, against an add that begins a cycle in.
    assert lag(OUT_OF_ORDER, "x0") - lag(OUT_OF_ORDER, "x1") >= 3 + 5 - 2
    assert lag(IN_ORDER, "x0") == 0


@pytest.mark.parametrize(
    "changed",
    [
        from_toml('base = "cortex-a72"\ntimings.load = { latency = 9 }'),
        edits.apply_settings(load_device("cortex-a72"), ["timings.load.latency=9"]),
    ],
    ids=["file", "--set"],
)
def test_a_change_to_an_operation_reaches_its_variants_alone(changed):
    stock = load_device("cortex-a72")
    for name in ("load", "narrow load", "indexed load", "halfword index load"):
        assert changed.timings[name] == stock.timings[name]._replace(latency=9)
    assert changed.timings["lane load"] == stock.timings["lane load"]
    assert from_toml(to_toml(changed)).timings == changed.timings


def test_a_variants_own_row_wins_wherever_it_stands():
    text = 'base = "cortex-a72"\n[timings]\n"narrow load" = { latency = 7 }\nload = { latency = 9 }'
    assert timing_of(from_toml(text).timings, "narrow load").latency == 7


def test_derived_classes_follow_the_timings_and_the_power():
    text = 'base = "cortex-a9"\nderive_classes = true\nflat.core_power_w = 2\n'
    device = from_toml(text + 'timings.multiply = { latency = 7, interval = 2, ports = "a|b" }')
    cost = device.class_cost("multiply")
    assert np.allclose([cost["cycles"].value, cost["power_w"].value], [4, 2 * (0.82 + 0.18 / 4)])
