"""Bytes become the text that was saved, however little of it tells the encoding."""

import pytest

from blockwatt.base import toml, xml
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import decode, one_of

LETTERS = [chr(code) for code in range(0xA1, 0x100)] + [*"€Œš"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("form", ["{}", "caf{}", "SELECT '{}a'", 'name = "{}"\n'])
def test_one_accented_letter_in_a_short_file(encoding, form):
    for text in map(form.format, LETTERS):
        assert decode(text.encode(encoding), "a") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last_in_a_long_file(encoding):
    text = "a,wifi,0,1\n" * 100_000 + "vidéo,wifi,0,1\n"
    assert decode(text.encode(encoding), "a") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["", "\x1a", "\0" * 500])
def test_line_ends_and_padding(encoding, end):
    assert decode(f"a,b\r\n1,2\r3,4\n{end}".encode(encoding), "a") == "a,b\n1,2\n3,4\n"


@pytest.mark.parametrize(
    "data", [b"PK\x03\x04abc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"\x1f\x8b\x08"]
)
def test_what_is_not_text_is_refused(data):
    with pytest.raises(BlockwattError, match=r"a\.csv is not text"):
        decode(data, "a.csv")


@pytest.mark.parametrize(
    ("declared", "saved", "name"),
    [
        ("ISO-8859-2", "iso8859-2", "Łódź"),
        ("Shift_JIS", "cp932", "乗算"),
        ("ISO-8859-1", "utf-8", "é"),
    ],
)
def test_xml_may_name_another_encoding(declared, saved, name):
    text = f'<?xml version="1.0" encoding="{declared}"?><a name="{name}"/>'
    assert xml.parse(text.encode(saved), "a.xml", "a test").get("name") == name


def test_no_break_spaces_are_spaces_in_toml_but_not_in_its_strings():
    text = "# it's_so\n_a_=_[\"1_\\\"_\", '2_',_'''3\n'_''']\n".replace("_", "\xa0")
    with toml.parsing(text, "a.toml", "a test") as document:
        assert document == {"a": ['1\xa0"\xa0', "2\xa0", "3\n'\xa0"]}


def test_a_name_is_found_however_its_accents_are_stored():
    assert one_of("ME\N{COMBINING ACUTE ACCENT}MOIRE", ["memoire", "mémoire"], "a") == "mémoire"


@pytest.mark.parametrize("name", ["µops", "señal", "accès", "løkke", "mémoire"])
def test_xml_that_is_not_as_it_declares_is_never_guessed_at(name):
    data = f'<?xml version="1.0" encoding="UTF-8"?><a name="{name}"/>'.encode("cp1252")
    with pytest.raises(BlockwattError, match="not in the encoding that it declares"):
        xml.parse(data, "a.xml", "a test")
    assert xml.parse(data, "a.xml", "a test", strict=False).get("name") == name


@pytest.mark.parametrize("start", ["", '<?xml version="1.0"?>'])
def test_xml_that_names_no_encoding_is_read_like_any_text(start):
    data = f'{start}<a name="mémoire"/>'.encode("cp1252")
    assert xml.parse(data, "a.xml", "a test").get("name") == "mémoire"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_colours_leave_a_short_file_text(encoding):
    text = "# \x1b[1mdépart\x1b[0m\na,b\n"
    assert decode(text.encode(encoding), "a.csv") == text
