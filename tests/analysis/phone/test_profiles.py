"""A profile reads the same however it is stored, and its faults are named."""

import contextlib
import io
import struct
import zipfile
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import tool
from support.phones import CPUS, OTHERS, profile_xml

from blockwatt.analysis.phone.currents.power_profile import PowerProfile, load_profile
from blockwatt.analysis.phone.currents.profile_file import parse_entries, read_entries
from blockwatt.base.errors import BlockwattError

DEBIANS_APK = "/usr/share/android-framework-res/framework-res.apk"
NONE = 0xFFFFFFFF


def compiled(text, utf8=True):
    """Android's binary XML."""
    strings = {}

    def index(string):
        return strings.setdefault(string, len(strings))

    def chunk(kind, header, body):
        sizes = 8 + len(header), 8 + len(header) + len(body)
        return struct.pack("<HHI", kind, *sizes) + header + body

    def nodes(element):
        line, tag = struct.pack("<II", 1, NONE), struct.pack("<II", NONE, index(element.tag))
        start = tag + struct.pack("<6H", 20, 20, len(element.attrib), 0, 0, 0)
        for key, value in element.items():
            start += struct.pack("<IIIHBBI", NONE, index(key), index(value), 8, 0, 3, index(value))
        inner = b"".join(map(nodes, element))
        if not inner and element.text:
            inner = chunk(0x104, line, struct.pack("<I8x", index(element.text)))
        return chunk(0x102, line, start) + inner + chunk(0x103, line, tag)

    tree, offsets, data = nodes(fromstring(text)), b"", b""
    for string in strings:
        offsets += struct.pack("<I", len(data))
        size = len(string)
        if utf8:
            length = bytes([size]) if size < 128 else struct.pack(">H", 0x8000 | size)
            data += 2 * length + string.encode() + b"\0"
        else:
            data += struct.pack("<H", size) + string.encode("utf-16-le") + b"\0\0"
    header = struct.pack("<5I", len(strings), 0, 0x100 * utf8, 28 + len(offsets), 0)
    return chunk(3, b"", chunk(1, header, offsets + data + bytes(-len(data) % 4)) + tree)


def apk(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


STORED = {
    "text": str.encode,
    "windows": lambda text: ("\n" + text).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "ansi": lambda text: f"{text}<!-- © Société -->".encode("cp1252"),
    "capitals": lambda text: text.partition("\n")[2].upper().encode(),
    "compiled": compiled,
    "compiled utf-16": lambda text: compiled(text, utf8=False),
    "apk": lambda text: apk({"res/xml/power_profile.xml": compiled(text)}),
    "shortened apk": lambda text: apk({"res/a.xml": compiled("<a/>"), "res/b.xml": compiled(text)}),
}


@pytest.mark.parametrize("stored", STORED)
def test_every_form_however_stored(save, stored):
    long_key = {"x" * 200: 1.5}
    for form, cpu in CPUS.items():
        path = save("profile", STORED[stored](profile_xml(form, long_key)))
        wanted = (cpu | OTHERS | long_key).items()
        expected = {k: tuple(v) if isinstance(v, list) else (v,) for k, v in wanted}
        assert read_entries(path).values == expected
        assert (load_profile(path).form, load_profile(path).notes) == (form, [])


def test_debians_apk_is_androids_placeholder():
    profile = load_profile(tool(DEBIANS_APK))
    assert (profile.capacity_mah, profile.clusters[0].curve) == (1000, ((400,), (0.1,)))
    assert all(key in profile.notes[0] for key in ("placeholder", "screen.on", "battery.capacity"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"screen.on": 0.1, "radio.on": [0.2, 0.1]}, ["placeholder", "screen.on, radio.on"]),
        ({"cpu.core_power.cluster1": [90, 200]}, ["3 speeds", "cpu.core_power.cluster1 has 2"]),
        ({"wifi.on": None, "bluetooth.active": 0}, ["Missing", "wifi.on, bluetooth.active"]),
        ({"cpu.cluster_power.cluster1": None}, ["Missing", "cpu.cluster_power.cluster1"]),
        ({"cpu.core_speeds.cluster1": None}, ["no cpu.core_speeds.cluster1"]),
        ({"cpu.clusters.cores": [4]}, ["2 clusters", "lists 1"]),
        ({"gps.on": "NaN", "audio": -3, "video": "2,500"}, ["gps.on", "audio", "'2,500'"]),
        ({"WIFI.ON": 9}, ["wifi.on twice"]),
    ],
)
def test_a_fault_gets_one_note_that_names_it(save, changes, words):
    (note,) = load_profile(save("profile.xml", profile_xml(3, changes))).notes
    assert all(word in note for word in words)


def test_the_last_current_serves_the_speeds_beyond_it(save):
    path = save("profile.xml", profile_xml(1, {"cpu.active": ["20,5", 50]}))
    assert load_profile(path).clusters[0].curve.ma == (20.5, 50, 50)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE d [<!ENTITY a "1">]><device><item name="a">&a;</item></device>', "DOCTYPE"),
        ("\n\n<device>\n<item></device>", "line 4: mismatched tag"),
        ("<manifest/>", "root is <manifest>"),
        ("", "line 1"),
        (b" " * (2 << 20), "limit of 1 MiB"),
        (compiled(profile_xml(1))[:-30], "cut short"),
        (apk({"classes.dex": ""}), "holds no res/xml/power_profile.xml"),
        (apk({"res/xml/power_profile.xml": bytes(2 << 20)}), "limit of 1 MiB"),
        (apk({"a": ""})[:-9], "cannot unpack"),
    ],
    ids=range(9),
)
def test_what_is_no_profile_is_refused(save, content, cause):
    with pytest.raises(BlockwattError, match=cause):
        load_profile(save("profile.xml", content))


SOUND = [make(profile_xml(form)) for form in CPUS for make in (str.encode, compiled)]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.sampled_from(SOUND),
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), min_size=1, max_size=4),
)
def test_a_damaged_profile_is_refused_or_has_sound_currents(sound, damage):
    data = bytearray(sound)
    for at, byte in damage:
        data[at % len(data)] = byte
    with contextlib.suppress(BlockwattError):
        profile = PowerProfile(parse_entries(bytes(data), "profile"), "profile")
        for curve in (cluster.curve for cluster in profile.clusters):
            assert len(curve.mhz) in (0, len(curve.ma))
            assert all(0 <= ma <= 1e12 for ma in curve.ma)
