"""Boards: their files, and what the flags and edits make of them."""

import re
import subprocess
import sys

import pytest

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import bundled, carry, category_xml, clusters, edits
from blockwatt.costs.devices.catalog import adjusted, bundled_boards, bundled_devices, load_device
from blockwatt.costs.devices.device_file import from_run, from_toml, to_toml
from blockwatt.costs.devices.geometry import caches_of
from blockwatt.costs.devices.summaries import summaries
from blockwatt.costs.models.registry import ignored_settings

K, M = 1 << 10, 1 << 20
#: From device trees, and from `lscpu` in sbc-bench's logs: each cluster's core, count and MHz,
#: and its caches from the first level's data on.
REAL = {
    "raspberry-pi-3": [("cortex-a53", 4, 1400, [32 * K, 32 * K, 512 * K])],
    "raspberry-pi-4": [("cortex-a72", 4, 1800, [32 * K, 48 * K, M])],
    "raspberry-pi-5": [("cortex-a76", 4, 2400, [64 * K, 64 * K, 512 * K, 2 * M])],
    "rk3588": [
        ("cortex-a55", 4, 1800, [32 * K, 32 * K, 128 * K, 3 * M]),
        ("cortex-a76", 4, 2400, [64 * K, 64 * K, 512 * K, 3 * M]),
    ],
    "exynos-5422": [
        ("cortex-a7", 4, 1400, [32 * K, 32 * K, 512 * K]),
        ("cortex-a15", 4, 2000, [32 * K, 32 * K, 2 * M]),
    ],
    "graviton2": [("neoverse-n1", 64, 2500, [64 * K, 64 * K, M, 32 * M])],
}
PAIR = '[clusters.a]\ncore = "cortex-a53"\ncount = 2\n'


@pytest.fixture
def load(tmp_path):
    def load(text, **beside):
        for name, content in {"mine": text, **beside}.items():
            (tmp_path / f"{name}.toml").write_text(content)
        return load_device(tmp_path / "mine.toml")

    return load


def each(device, key):
    return [cluster.core.values[key] for cluster in device.board]


def megahertz(device):
    return [hertz / 1e6 for hertz in each(device, "frequency")]


def enabled(device, cpus=1):
    return [cpu for cluster in device.clusters(cpus) if cluster.enabled for cpu in cluster.cpus]


@pytest.mark.parametrize("name", REAL)
def test_a_bundled_board_is_the_real_one(name):
    found = [
        (core.name, len(cpus), core.frequency_hz / 1e6, [c.size_bytes for c in caches])
        for cluster in load_device(name).clusters(1)
        for core, cpus, caches in [(cluster.core, cluster.cpus, caches_of(cluster.core.geometry))]
    ]
    assert found == REAL[name]


@pytest.mark.parametrize("name", bundled.board_names())
def test_a_bundled_board_is_saved_whole_and_stays_itself(name):
    board = load_device(name)
    saved = to_toml(board)
    assert not re.search(r"^(base|core) =", saved, re.MULTILINE)
    assert (from_toml(saved), from_toml(saved).name) == (board, name)
    assert ("sha2" in board.features) is (
        name not in ("raspberry-pi-3", "raspberry-pi-4", "exynos-5422")
    )


@pytest.mark.parametrize("isa", ["arm", "aarch64", "x86_64"])
def test_a_menus_summaries_agree_with_the_whole_files(isa):
    assert summaries(isa) == [
        (device.name, device.description, set(device.isas), device.frequency_hz)
        for device in (*bundled_boards(isa), *bundled_devices(isa))
    ]


def test_a_clusters_figure_beats_the_boards_which_beats_the_cores(load):
    board = load(
        f'[l2]\nsize = "1M"\n{PAIR}'
        '[clusters.b]\ncore = "cortex-a72"\ncount = 3\nfrequency = "2 GHz"\nl2.size = "2M"\n'
    )
    assert [cluster.cpus for cluster in board.clusters(1)] == [(0, 1), (2, 3, 4)]
    assert each(board, "l2.size") == [M, 2 * M]
    assert each(board, "l1i.size") == [32 * K, 48 * K]
    assert (board.name, board.frequency_hz, board.value("l2.size")) == ("mine", 2e9, 2 * M)


def test_a_board_has_what_all_its_cores_have(load):
    board = load(f'{PAIR}[clusters.b]\ncore = "cortex-a9"\ncount = 1\n')
    assert board.isas == ("arm",)
    assert board.features == load_device("cortex-a9").features


def test_a_base_gives_its_clusters_and_its_own_figures_to_new_ones(load):
    board = load(
        'base = "rk3588"\nfrequency = "2 GHz"\n[clusters.LITTLE]\ncount = 0\n'
        '[clusters.big]\ncount = 2\n[clusters.prime]\ncore = "cortex-x1"\ncount = 1\n'
    )
    assert [(c.name, c.cpus) for c in board.board] == [("big", (0, 1)), ("prime", (2,))]
    assert (megahertz(board), each(board, "l3.size")) == ([2000, 2000], [3 * M, 3 * M])
    assert "sha2" not in load('base = "raspberry-pi-4"\n[clusters.a72]\ncount = 2').features


def test_a_saved_board_needs_no_other_file(load, tmp_path):
    text = f"""{PAIR}[clusters.'fast "one"']\ncore = "wide.toml"\ncount = 1\n"""
    board = load(text, wide='base = "cortex-a53"\n[pipeline]\nwidth = 3\n')
    board = adjusted(board, ["categories.load.cycles=7"], "a=1GHz", "1-2")
    board = edits.delete_category(board, "store")
    saved = to_toml(board)
    (tmp_path / "wide.toml").unlink()
    again = from_run(saved)
    assert (again, again.name, to_toml(again)) == (board, "mine (edited)", saved)
    assert each(again, "pipeline.width") == [2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[clusters]", "clusters: a board has 1 to 8 with cores, such as [clusters.big]"),
        (PAIR.replace("2", "0"), "clusters: a board has 1 to 8 with cores"),
        ("".join(PAIR.replace(".a]", f".a{n}]") for n in range(9)), "a board has 1 to 8"),
        (PAIR.replace("[clusters.a]", "[[clusters]]"), "give each cluster a table with its name"),
        (PAIR.replace(".a]", "]"), "give each cluster a table with its name"),
        (PAIR.replace("[clusters.a]", ""), "give each cluster a table with its name"),
        (PAIR.replace("count", "cores"), "the number of cores is `count`"),
        (PAIR.replace("count = 2", ""), "clusters.a.count: is missing"),
        (PAIR.replace("2", "2.5"), "clusters.a.count: 2.5 is not a whole number"),
        ((PAIR + PAIR.replace(".a]", ".b]")).replace("2", "600"), "at most 1024 cores, not 1200"),
        (PAIR + PAIR.replace(".a]", ".A]"), "clusters.A: is given twice"),
        (PAIR.replace(".a]", ".0-3]"), "clusters.0-3: --cores and --set could not tell this name"),
        (PAIR.replace("cortex-a53", "a53"), "clusters.a.core: unknown core 'a53'; the bundled"),
        (PAIR.replace("cortex-a53", "rk3588"), "clusters.a.core: rk3588 is a board"),
        (PAIR.replace("cortex-a53", "mine.toml"), "is a board; a cluster is made of a core"),
        (PAIR.replace("cortex-a53", "none.toml"), "clusters.a.core: cannot read"),
        (PAIR.replace("cortex-a53", "wrong.toml"), "wrong.toml: flat.cpi: 0 is not between"),
        (PAIR + "l2.size = '3K'", "clusters.a: l2.size: 3K"),
        (PAIR + "cpu.id = 'A53'", "clusters.a.cpu.id: expected 32 bits in hexadecimal"),
        (PAIR + '[clusters.b]\ncore = "mips-24k"\ncount = 1', "have no ISA in common"),
        (PAIR + '[clusters.b]\ncore = "typed.toml"\ncount = 1', "typed has categories of its own"),
        ('isas = ["i386"]\n' + PAIR, "isas: cortex-a53 does not run i386"),
        ('base = "cortex-a53"\n' + PAIR, "base: cortex-a53 is a core; the bundled boards are"),
        ('base = "rk3588"\n[clusters.bog]\ncount = 1', "those of rk3588 are little, big"),
    ],
)
def test_a_wrong_board_gets_one_line_with_its_cause(load, text, message):
    base = 'base = "cortex-a53"\n'
    with pytest.raises(BlockwattError, match=re.escape(message)) as caught:
        load(text, wrong=base + "flat.cpi = 0", typed=base + "categories.load.cycles = 9")
    assert "mine.toml: " in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("cores", "cpus", "expected"),
    [
        ("Gold", None, [4, 5, 6]),
        ("big", None, [4, 5, 6, 7]),
        ("A76", None, [4, 5, 6, 7]),
        ("cortex_a55", None, [0, 1, 2, 3]),
        ("0, 2-3,prime", None, [0, 2, 3, 7]),
        ("all", None, list(range(8))),
        (None, 2, [4, 7]),
        ("little", 1, [0]),
    ],
)
def test_cores_and_cpus_confine_a_run_and_are_no_edit(cores, cpus, expected):
    board = adjusted(load_device("snapdragon-855"), cores=cores, cpus=cpus)
    assert enabled(board) == expected
    assert sorted(cpu for cluster in board.clusters(1) for cpu in cluster.cpus) == list(range(8))
    assert board.frequency_hz == {7: 2841.6e6, 6: 2419.2e6}.get(expected[-1], 1785.6e6)
    assert board.name == "snapdragon-855"


def test_a_bare_core_is_as_many_as_the_run_had_unless_cpus_is_given():
    core = load_device("cortex-a53")
    assert enabled(core, 3) == [0, 1, 2]
    assert enabled(adjusted(core, cpus=2), 3) == [0, 1]
    assert enabled(from_run(to_toml(adjusted(core, cores="1,3", cpus=4)))) == [1, 3]
    with pytest.raises(BlockwattError, match="cores 4 are not all among the 3 of cortex-a53"):
        adjusted(core, cores="4").clusters(3)


@pytest.mark.parametrize(
    ("device", "options", "message"),
    [
        ("rk3588", {"cores": "8"}, "no core 8; it has little (cortex-a55, 0-3), big (cortex-a76"),
        ("rk3588", {"cores": "huge"}, "--cores: rk3588 has no cluster 'huge'; it has little"),
        ("rk3588", {"cores": "7-4"}, "7-4 is no rising range"),
        ("rk3588", {"cores": ""}, "name cores by their cluster or their numbers"),
        ("rk3588", {"cpus": 9}, "--cpus: rk3588 has 8 cores, not 9"),
        ("rk3588", {"cores": "big", "cpus": 5}, "has 4 cores among cores 4-7, not 5"),
        ("rk3588", {"frequency": "huge=1GHz"}, "has no cluster 'huge'"),
        ("rk3588", {"settings": ["big.l2.size=1M"]}, "did you mean 'clusters.big.l2.size'?"),
        ("rk3588", {"settings": ["clusters.big.l1d.size=3K"]}, "--set clusters.big.l1d.size: 3K"),
        ("rk3588", {"settings": ["clusters.big.categories.load.cycles=1"]}, "clusters share"),
        ("cortex-a53", {"cores": "big"}, "cortex-a53 is a bare core"),
    ],
)
def test_a_wrong_flag_names_what_there_is(device, options, message):
    with pytest.raises(BlockwattError, match=re.escape(message)):
        adjusted(load_device(device), **options)


@pytest.mark.parametrize(
    ("frequency", "cores", "expected"),
    [
        ("1GHz", None, [1000, 1000]),
        ("2GHz", None, [1800, 2000]),
        ("3GHz", None, [1800, 3000]),
        ("2GHz", "little", [2000, 2000]),
        ("little=2GHz", None, [2000, 2400]),
        ("big=2.2GHz, 1GHz", None, [1000, 2200]),
    ],
)
def test_only_the_fastest_or_a_named_cluster_goes_above_its_top(frequency, cores, expected):
    board = adjusted(load_device("rk3588"), frequency=frequency, cores=cores)
    assert (megahertz(board), board.name) == (expected, "rk3588")
    assert megahertz(edits.set_frequency(clusters.confine(board, "all"), 2.4e9)) == [1800, 2400]


def test_a_clusters_setting_beats_the_boards_in_any_order():
    settings = ["clusters.a55.penalties.l2_cycles=7", "penalties.l2_cycles=9"]
    board = adjusted(load_device("rk3588"), [*settings, "timings.divide.latency=50"])
    assert (each(board, "penalties.l2_cycles"), board.name) == ([7, 9], "rk3588 (edited)")
    assert [cluster.core.timings["divide"].latency for cluster in board.board] == [50, 50]
    assert adjusted(load_device("rk3588"), settings[:1]).edited
    assert not ignored_settings("pipeline", settings)
    assert len(ignored_settings("flat", settings)) == 2


def test_categories_reach_every_cluster_and_go_from_device_to_device(tmp_path):
    core = edits.set_cycles(load_device("cortex-a53"), "load", 9)
    (xml := tmp_path / "categories.xml").write_text(category_xml.to_xml(core))
    plain = load_device("rk3588")
    for board in (carry.switched(core, plain), category_xml.import_xml(plain, xml)):
        assert [c.core.category("load").cycles for c in board.clusters(1)] == [9, 9]
        assert [c.name for c in board.categories if c.typed] == ["load"]
        assert board.name == "rk3588 (edited)"
        assert carry.switched(board, load_device("cortex-a53")) == core


def test_two_viewers_edits_of_a_board_are_merged():
    before = load_device("rk3588")
    mine = adjusted(before, frequency="little=1GHz", cores="2-5")
    theirs = edits.set_cycles(adjusted(before, frequency="big=2GHz"), "load", 9)
    merged = carry.carry(before, mine, theirs)
    assert (megahertz(merged), enabled(merged)) == ([1000, 2000], [2, 3, 4, 5])
    assert merged.category("load").cycles == 9


def test_a_runs_device_is_not_edited_by_a_later_version_of_the_bundled_one():
    earlier = to_toml(adjusted(load_device("cortex-a9"), ["flat.cpi=9"])).replace(" (edited)", "")
    assert (from_run(earlier).name, from_toml(earlier).name) == ("cortex-a9", "cortex-a9 (edited)")
    assert edits.set_cycles(from_run(earlier), "load", 9).edited


def test_loading_a_board_reads_no_other_devices_file():
    script = (
        "import sys; sys.addaudithook(lambda event, args: event == 'open' and print(args[0]))\n"
        "from blockwatt.costs.devices.catalog import load_device; load_device('raspberry-pi-3')"
    )
    opened = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    read = re.findall(r"devices/(?:cores|boards)/(.*)\.toml", opened.decode())
    assert read == ["raspberry-pi-3", "cortex-a53"]
