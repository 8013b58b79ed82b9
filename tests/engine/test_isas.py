"""Every layer that differs by ISA has a record for each, and none goes by an ISA's name."""

import ast
from pathlib import Path
from typing import get_args

import pytest
import support

from blockwatt import engine
from blockwatt.base.isas import ISAS, MODE_LABELS, Isa, Mode
from blockwatt.costs.devices.catalog import default_device
from blockwatt.costs.isa import ISA_TABLES
from blockwatt.costs.models.pipeline.steps import READERS
from blockwatt.engine.cpu.isas import MACHINES, machine_for
from blockwatt.engine.linux import dispatch
from blockwatt.engine.linux.abi import abi_for
from blockwatt.engine.linux.abi.aarch64 import Aarch64
from blockwatt.engine.linux.abi.generic import Generic64
from blockwatt.engine.symbols.elf import ElfFile
from blockwatt.engine.symbols.isas import CONVENTIONS
from blockwatt.engine.sysroot import parse_isa

by_isa = pytest.mark.parametrize("isa", get_args(Isa))
TABLES = {
    "base": ISAS,
    "costs": ISA_TABLES,
    "pipeline": READERS,
    "cpu": MACHINES,
    "symbols": CONVENTIONS,
    "tests": support.ISAS,
}


@pytest.mark.parametrize("layer", TABLES)
def test_a_table_has_every_isa(layer):
    assert set(TABLES[layer]) == set(get_args(Isa))


def test_every_mode_belongs_to_an_isa():
    assert set(MODE_LABELS) == set(get_args(Mode))


@by_isa
def test_costs_know_its_modes_and_a_device(isa):
    assert ISA_TABLES[isa].modes.keys() == ISAS[isa].modes.keys()
    assert isa in default_device(isa).isas


@by_isa
def test_its_processor_is_whole(isa):
    assert not machine_for(isa).__abstractmethods__


@by_isa
def test_its_abi_is_whole(isa):
    abi = abi_for(isa)
    assert abi.isa == isa
    assert {"exit_group", *abi.call_variants} <= set(abi.call_names.values())


def test_every_handler_has_a_number_on_some_isa():
    abis = map(abi_for, ISAS)
    reached = {
        abi.call_variants.get(name, name) for abi in abis for name in abi.call_names.values()
    }
    assert dispatch.HANDLERS.keys() - reached == {"unknown"}


@by_isa
def test_sysroots_know_it_by_both_names(isa):
    assert parse_isa(isa) == parse_isa(ISAS[isa].debian) == isa


@by_isa
def test_its_compilers_programs_are_recognised(isa):
    with open(support.build("int main(void) { return 0; }", isa), "rb") as file:
        assert ElfFile(file).isa == isa


def test_an_abi_that_leaves_a_field_out_is_refused():
    fields = {name: value for name, value in vars(Aarch64).items() if not name.startswith("_")}
    del fields["epoll_event"]
    with pytest.raises(TypeError, match=r"lacks epoll_event$"):
        type("Forgetful", (Generic64,), fields)()


def test_only_records_name_an_isa():
    top = Path(engine.__file__).parent
    naming = {
        path.relative_to(top).as_posix()
        for folder in ("linux", "counting", "symbols", "sysroot")
        for path in (top / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and str(node.value).partition(":")[0] in ISAS
    }
    assert naming == {"symbols/isas.py", *(f"linux/abi/{isa}.py" for isa in ISAS)}
