"""Viewers of one run keep each other's edits, and each undoes only its own."""

import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import known_run

from blockwatt import BlockwattError
from blockwatt.analysis.reports.mix import categories, forms
from blockwatt.analysis.session import edit_lock
from blockwatt.analysis.session.session import Session


@pytest.fixture(params=["saved", "live"])
def path(request):
    if request.param == "saved":
        return request.getfixturevalue("run_path")
    live = request.getfixturevalue("live")
    live.commit(*known_run.EVENTS)
    return live.path


@pytest.fixture
def viewers(path):
    with Session(path) as one, Session(path) as other:
        yield one, other


def typed(path):
    """As a third viewer finds them."""
    with Session(path) as fresh:
        return {
            row.name: row.cycles_each
            for row in categories(fresh.question()).rows
            if row.cycles_typed
        }


def test_edits_at_the_same_instant_are_all_kept_and_no_lock_is_left(path):
    start, rounds = threading.Barrier(2), range(1, 9)

    def edit(name):
        with Session(path) as session:
            for number in rounds:
                start.wait(60)
                session.create_category(f"{name}{number}", str(number))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(edit, "ab"))
    assert typed(path) == {f"{name}{number}": number for name in "ab" for number in rounds}
    assert list(path.parent.glob(".*")) == []


def test_undo_takes_back_only_ones_own(viewers, path):
    one, other = viewers
    one.set_category("load", "77")
    other.set_category("store", "88")
    one.refresh()
    one.undo()
    assert typed(path) == {"store": 88}
    with pytest.raises(BlockwattError, match="nothing to undo"):
        one.undo()
    other.undo()
    assert (typed(path), other.status().device) == ({}, "cortex-a9")
    assert list(path.parent.glob("*.toml")) == []


def test_undo_leaves_a_figure_that_the_other_has_typed_since(viewers, path):
    one, other = viewers
    one.set_category("load", "77")
    other.set_category("load", "88")
    assert "Another viewer" in one.undo()
    assert typed(path) == {"load": 88}


def test_undo_follows_a_rename_by_either(viewers, path):
    one, other = viewers
    one.set_category("load", "77")
    other.rename_category("load", "fetch")
    one.set_category("store", "5")
    other.undo()
    assert typed(path) == {"load": 77, "store": 5}
    other.rename_category("store", "put")
    one.undo()
    assert typed(path) == {"load": 77}
    assert [form.category for form in forms(one.question(text="str"))] == ["put"]


def test_a_category_that_the_other_has_filled_outlasts_the_undo_of_its_creation(viewers):
    one, other = viewers
    one.create_category("mine")
    other.move(["mul (ARM)"], "mine")
    one.undo()
    assert [form.category for form in forms(one.question(text="mul"))] == ["mine"]


def test_undo_of_a_switch_keeps_the_others_model_frequency_and_figures(viewers, path):
    one, other = viewers
    one.set_device("cortex-a8")
    other.set_model("pipeline")
    other.set_frequency("700 MHz")
    other.set_category("load", "9")
    one.undo()
    status = one.status()
    assert (status.device, status.model, status.frequency_hz) == (
        "cortex-a9 (edited)",
        "pipeline",
        7e8,
    )
    assert typed(path) == {"load": 9}


def test_undo_of_a_figure_keeps_the_others_device(viewers):
    one, other = viewers
    one.set_category("load", "9")
    other.set_device("cortex-a8")
    one.undo()
    assert one.status().device == "cortex-a8"


def test_a_viewer_that_is_stuck_in_an_edit_holds_up_the_others_only_so_long(session, monkeypatch):
    monkeypatch.setattr(edit_lock, "_PATIENCE_SECONDS", 0.05)
    with (
        edit_lock.editing(session.source.path, 0o600),
        pytest.raises(BlockwattError, match="again"),
    ):
        session.set_category("load", "9")
    assert not session.status().can_undo


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_edits_are_no_more_readable_than_their_run(run_path, mode):
    run_path.chmod(mode)
    with Session(run_path) as session:
        for cycles in "89":
            session.set_category("load", cycles)
            kept = stat.S_IMODE(run_path.with_name("run.device.toml").stat().st_mode)
            assert (kept & 0o700, kept & 0o077 & ~mode) == (0o600, 0)
