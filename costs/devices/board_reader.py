"""A board file's keys, as they stand. docs/boards.md describes the format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from blockwatt.base.cpu_lists import MAX_CPUS, parse_range
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import COUNT
from blockwatt.base.text import fold
from blockwatt.base.toml import Document, Section, check_format
from blockwatt.costs.devices import clusters, device_reader, edits
from blockwatt.costs.devices.device import Cluster, Device, clean_name
from blockwatt.costs.devices.device_reader import BLANK, FIGURE_KEYS
from blockwatt.costs.devices.figures import geometry_of
from blockwatt.costs.isa import ISA_TABLES

_KEYS = (*device_reader.KEYS, "clusters")
_CLUSTER_KEYS = ("core", "count", *FIGURE_KEYS)
_COUNT = COUNT.within(0, MAX_CPUS, "4")
_EXAMPLE = 'such as [clusters.big] with core = "cortex-a76" and count = 4'


class Finder(NamedTuple):
    #: A bundled board, and its file.
    board: Callable[[str], tuple[Device, Document]]
    #: From what stands after `core =`: a name, a path, or a whole device as a table.
    core: Callable[[Any], Device]


class _Draft(NamedTuple):
    cores: int
    core: Device


def read(document: Document, find: Finder, default_name: str) -> Device:
    """A figure of the board's replaces the core's, and a cluster's replaces both."""
    check_format(document, device_reader.FORMAT_VERSION)
    _check_shape(document)
    top = Section(document, "", _KEYS)
    base, inherited = BLANK, Section({}, "")
    if "base" in top:
        with top.about("base"):
            base, text = find.board(top.text("base"))
        base, inherited = replace(base, description=f"Based on {base.name}"), Section(text, "")
    drafts = _read_clusters(top, base, inherited, find)
    cores = [draft.core for draft in drafts.values()]
    with top.about("clusters"):
        common = _common(base, cores)
    device = device_reader.read_identity(common, top, default_name)
    if lacking := [(c.name, isa) for c in cores for isa in device.isas if isa not in c.isas]:
        raise BlockwattError("isas: {} does not run {}".format(*lacking[0]))
    device = clusters.with_clusters(device, _numbered(drafts, device))
    device = device_reader.read_grouping(_with_first_categories(device, top, cores), top)
    return device_reader.read_confinement(device, top)


def _check_shape(document: Document) -> None:
    """Clusters with no names would otherwise get a complaint that misleads."""
    keys = {fold(key): value for key, value in document.items()}
    tables = keys.get("clusters", {})
    each = tables.values() if isinstance(tables, dict) else [tables]
    if "core" in keys or not all(isinstance(table, dict) for table in each):
        raise BlockwattError(f"give each cluster a table with its name, {_EXAMPLE}")
    if any(fold(key) in ("cores", "cpus") for table in each for key in table):
        raise BlockwattError(f"clusters: the number of cores is `count`, {_EXAMPLE}")


def _read_clusters(
    top: Section, base: Device, inherited: Section, find: Finder
) -> dict[str, _Draft]:
    if base.board and "frequency" in top:
        with top.about("frequency"):
            base = edits.set_frequency(base, device_reader.read_frequency(top))
    drafts = {
        cluster.name: _Draft(len(cluster.cpus), _changed(cluster.core, top, but="frequency"))
        for cluster in base.board
    }
    given, seen = top.section("clusters"), set[str]()
    if len(given.values) > 2 * clusters.MAX_CLUSTERS:
        raise BlockwattError(f"clusters: a board has at most {clusters.MAX_CLUSTERS}")
    for typed in given.values:
        section = given.section(typed, _CLUSTER_KEYS)
        with given.about(typed):
            name = next((known for known in drafts if fold(known) == fold(typed)), _name(typed))
            if name in seen:
                raise BlockwattError("is given twice")
            seen.add(name)
            if name not in drafts and "core" not in section:
                known = f"; those of {base.name} are {', '.join(drafts)}" * bool(base.board)
                raise BlockwattError(f'a new cluster needs a core, such as "cortex-a76"{known}')
        count = section.read(
            "count", _COUNT.read_int, drafts[name].cores if name in drafts else None
        )
        if "core" in section:
            core = _new_core(section, [inherited, top], find)
        else:
            core = _changed(drafts[name].core, section)
        drafts[name] = _Draft(count, core)
    drafts = {name: draft for name, draft in drafts.items() if draft.cores}
    for name, draft in drafts.items():
        with given.about(name):
            geometry_of(draft.core.values)
    return drafts


def _name(typed: str) -> str:
    name = clean_name(typed)
    if parse_range(name) or fold(name) == "all" or set(name) & set(",=.()"):
        raise BlockwattError("--cores and --set could not tell this name; use a word such as big")
    return name


def _new_core(section: Section, boards: Iterable[Section], find: Finder) -> Device:
    core = section.read("core", find.core)
    is_clocked = False
    for changes in (*boards, section):
        core, is_clocked = _changed(core, changes), is_clocked or "frequency" in changes
    # The frequency that a board gives its core is the nominal one there.
    return replace(core, scaled_from_hz=None) if is_clocked else core


def _changed(core: Device, section: Section, but: str = "") -> Device:
    return device_reader.read_changes(core, section.without(but))


def _common(base: Device, cores: list[Device]) -> Device:
    """A board with what all of its cores have, since a thread may move to any of them."""
    if not 0 < len(cores) <= clusters.MAX_CLUSTERS:
        raise BlockwattError(f"a board has 1 to {clusters.MAX_CLUSTERS} with cores, {_EXAMPLE}")
    isas = tuple(isa for isa in ISA_TABLES if all(isa in core.isas for core in cores))
    if not isas:
        names = " and ".join(dict.fromkeys(core.given_name for core in cores))
        raise BlockwattError(f"{names} have no ISA in common")
    features = frozenset.intersection(*(core.features for core in cores))
    if base.board and not set(base.isas).isdisjoint(isas):
        features &= base.features
    return replace(BLANK, description=base.description, isas=isas, features=features)


def _numbered(drafts: Mapping[str, _Draft], device: Device) -> list[Cluster]:
    found, first = [], 0
    for name, (count, core) in drafts.items():
        # The board as a whole is what is validated, edited and confined.
        core = replace(core, given_validation="", original=None, cpus=None, usable=None)
        core = replace(edits.plain_categories(core), isas=device.isas, features=device.features)
        found.append(Cluster(name, tuple(range(first, first + count)), core))
        first += count
    if first > MAX_CPUS:
        raise BlockwattError(f"clusters: a board has at most {MAX_CPUS} cores, not {first}")
    return found


def _with_first_categories(device: Device, top: Section, cores: list[Device]) -> Device:
    """Those that the file's own change. All clusters share them."""
    if all(isinstance(table.get("core"), dict) for table in _tables(top)) and "categories" in top:
        return device
    own = [core for core in cores if not core.is_grouped_as(edits.plain_categories(core))]
    if own and not all(core.is_grouped_as(own[0]) for core in cores):
        raise BlockwattError(
            f"clusters: {own[0].given_name} has categories of its own, but a board's clusters "
            f"share theirs; move them to this file, or give the core's figures under [classes]"
        )
    return device.with_categories_of(own[0] if own else edits.plain_categories(device))


def _tables(top: Section) -> list[Mapping[str, object]]:
    return [*top.section("clusters").values.values()] or [{}]
