"""What the devices lack."""

from instructions.forms import Encoding, Form
from instructions.x86.encode import UD2

MENDS = {"x86-hidden": ("x86_64", "vex")}


def forms(target):
    codes = [bytes.fromhex(f"{prefix} c5f1fec2") for prefix in ("", "2e", "67")]
    yield Form("vex", [Encoding(code, reference_code=UD2) for code in codes])
    yield Form("nop", [Encoding(b"\x90")])
