"""Which names count as the same across builds and ISAs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockwatt.analysis.compare import names
from blockwatt.analysis.compare.matching import Key, match


@pytest.mark.parametrize(
    ("clone", "function"),
    [
        ("parse.isra.0", "parse"),
        ("parse.part.0.constprop.3.cold", "parse"),
        ("parse.llvm.1234567", "parse"),
        ("ns::f(int) [clone .isra.0] [clone .cold]", "ns::f(int)"),
        ("core::fmt::write::h0123456789abcdef", "core::fmt::write"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("memcpy@plt", "memcpy@plt"),
        ("main.partition", "main.partition"),
        ("main.part", "main.part"),
        ("main.main.func1", "main.main.func1"),
        (".cold", ".cold"),
    ],
)
def test_a_clone_is_its_function(clone, function):
    assert names.without_clone(clone) == function


def pairs(by, a, b, programs=(None, None)):
    keys = [[Key(*k) if isinstance(k, tuple) else Key(k) for k in side] for side in (a, b)]
    return {tuple(key and key.name for key in found) for found in match(by, keys, programs)}


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("/usr/lib/arm-linux-gnueabihf/libc.so.6", "/lib/x86_64-linux-gnu/libc-2.31.so"),
        ("/lib/libcrypto.so.1.1", "/lib/libcrypto.so.3"),
        ("/lib/ld-linux-armhf.so.3", "/lib/ld.so.1"),
        ("/lib64/ld-linux-x86-64.so.2", "/system/bin/linker64"),
        ("/a/_json.cpython-311-arm-linux-gnueabihf.so", "/a/_json.cpython-312-i386-linux-gnu.so"),
        ("/old/tool", "/new/tool"),
    ],
)
def test_images_match_across_versions_and_isas(a, b):
    found = pairs("image", [a, "/lib/libm.so.6"], [b, "/lib/libz.so.1"])
    assert found == {(a, b), ("/lib/libm.so.6", None), (None, "/lib/libz.so.1")}


def test_the_first_programs_match_whatever_they_are_called():
    found = pairs("process", ["old", "gzip", "cat"], ["new", "xz", "cat"], ("old", "new"))
    assert found == {("old", "new"), ("cat", "cat"), ("gzip", None), (None, "xz")}


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (("v::grow(unsigned int) const", "/p"), ("v::grow(unsigned long) const", "/p")),
        (("__memcpy_neon", "/lib/libc.so.6"), ("__memcpy_avx_unaligned", "/lib/libc.so.6")),
        (("malloc", "/lib/libc.so.6"), ("__libc_malloc", "/p")),
        (("</a/libz.so.1>", "/a/libz.so.1"), ("</b/libz.so.2>", "/b/libz.so.2")),
    ],
)
def test_functions_match_across_builds(a, b):
    assert pairs("function", [a], [b]) == {(a[0], b[0])}


def test_what_is_in_doubt_stays_apart():
    a = [("f(int)", "/p"), ("f(char)", "/p"), ("g(int)", "/p"), ("</x>", "/x"), ("str_a", "/p")]
    b = [("f(long)", "/p"), ("g(int)", "/p"), ("g(char)", "/p"), ("</y>", "/y"), ("str_b", "/p")]
    assert [pair for pair in pairs("function", a, b) if all(pair)] == [("g(int)", "g(int)")]


def test_a_function_matches_in_its_own_image_first():
    a = [Key("init", "/a/liba.so"), Key("init", "/a/libb.so")]
    b = [Key("init", "/b/libb.so"), Key("init", "/b/liba.so")]
    assert sorted(match("function", [a, b], [None, None])) == [[a[0], b[1]], [a[1], b[0]]]


KEYS = st.builds(
    Key,
    st.sampled_from(["f", "_f", "f(int)", "f(long)", "g", "</p>", ")", "__"]),
    st.sampled_from(["/p", "/q", "/a/libc.so.6", "/b/libc.so.7"]),
)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.lists(KEYS, unique=True), min_size=2, max_size=4))
def test_no_function_is_lost_or_counted_twice(sides):
    found = match("function", sides, ["/p", "/q", "/p", None])
    for number, keys in enumerate(sides):
        assert sorted(row[number] for row in found if row[number]) == sorted(keys)
