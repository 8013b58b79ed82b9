"""Only the store knows the private tables."""

from support import REPOSITORY

SOURCE = ("analysis", "costs", "engine", "src/blockwatt", "tui")


def test_no_source_outside_the_store_names_a_private_table():
    files = [path for folder in SOURCE for path in (REPOSITORY / folder).rglob("*.py")]
    naming = {path.relative_to(REPOSITORY) for path in files if "_raw." in path.read_text()}
    assert naming
    assert [str(path) for path in naming if not path.is_relative_to("engine/store")] == []
