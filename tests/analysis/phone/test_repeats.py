"""Activity that is given twice counts once."""

import pytest
from pytest import approx
from support.phones import answer, complaint, noted

HEADER = "test,component,start_s,end_s,frequency_mhz,utilization"


def busy(*seconds, percent=100, test="a"):
    return [f"{test},cpu,{second},{second + 1},1200,{percent}" for second in seconds]


@pytest.fixture
def words(arguments, save):
    def make(*tables):
        paths = [save(f"{n}.csv", "\n".join([HEADER, *rows])) for n, rows in enumerate(tables)]
        return *arguments()[:3], *(f"--activity={path}" for path in paths)

    return make


@pytest.mark.parametrize("how", ["path", "link", "copy"])
def test_one_file_given_twice(words, tmp_path, how):
    once, path, again = words(busy(0, 0, 1)), tmp_path / "0.csv", tmp_path / "again.csv"
    if how == "link":
        again.symlink_to(path)
    else:
        again.write_text(path.read_text().replace(",", ";").upper(), "utf-16")
    twice = answer(*once, "--activity", path if how == "path" else again)
    assert twice["rows"] == answer(*once)["rows"] and noted(twice, "counted once")


@pytest.mark.parametrize(
    ("tables", "core_seconds"),
    [
        ([busy(0, 1, 2), busy(1, 2, 3), busy(3, 0, 4)], 5),
        ([busy(0, 0, 1), busy(0, 0, 1, 1), busy(1)], 4),
        ([busy(0, 1), busy(0, 1, test="b")], 4),
        # Two measurements, which agree on the first second by chance.
        ([busy(0, 1, 2), busy(0) + busy(1, 2, percent=50)], 5),
    ],
)
def test_files_that_overlap(words, tables, core_seconds):
    one = answer(*words(busy(0)))["totals"]["cpu_mah"]
    assert answer(*words(*tables))["totals"]["cpu_mah"] == approx(core_seconds * one)


def test_an_edited_copy_is_refused(words):
    line = complaint(*words(busy(0, 1, 2), busy(0, 1) + busy(2, percent=50)))
    assert "0.csv and" in line and "1.csv have most rows of the test 'a' in common" in line
