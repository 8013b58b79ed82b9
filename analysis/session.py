"""A live or saved run as a viewer sees it: questions, and edits that re-price it."""

from collections.abc import Iterable
from typing import Literal

from blockwatt.analysis import snapshots as shots
from blockwatt.analysis.snapshots import EVERYTHING, Scope


class Session:
    """Use it from one thread. Only `refresh` brings in new counts.

    Whatever a user can get wrong raises BlockwattError and changes nothing.
    Edits and exports return one line that says what was done.
    """

    def __init__(self, path: str) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Detach. A live run goes on."""

    def refresh(self) -> bool:
        """Fetch what is new, following a live run into its file; whether anything changed."""
        raise NotImplementedError

    def overview(self, scope: Scope = EVERYTHING) -> shots.Overview:
        raise NotImplementedError

    def threads(self, scope: Scope = EVERYTHING) -> tuple[shots.ThreadRow, ...]:
        raise NotImplementedError

    def blocks(
        self,
        scope: Scope = EVERYTHING,
        *,
        order: shots.BlockOrder = "joules",
        text: str = "",
        limit: int = 200,
        keep: tuple[int, int] | None = None,
    ) -> shots.Blocks:
        """`text` filters by symbol, image or 0xADDRESS. The row keyed `keep` outlasts `limit`."""
        raise NotImplementedError

    def disassembly(self, block_id: int, scope: Scope = EVERYTHING) -> shots.Disassembly:
        raise NotImplementedError

    def timeline(
        self, scope: Scope = EVERYTHING, *, columns: int = 100, series: int = 6
    ) -> shots.Timeline:
        raise NotImplementedError

    def categories(self, scope: Scope = EVERYTHING) -> shots.Categories:
        raise NotImplementedError

    def forms(self, scope: Scope = EVERYTHING, *, text: str = "") -> tuple[shots.FormRow, ...]:
        """Executed forms that contain `text`, heaviest first; a few thousand at most."""
        raise NotImplementedError

    def syscalls(self, scope: Scope = EVERYTHING) -> tuple[shots.SyscallRow, ...]:
        raise NotImplementedError

    def output(self) -> bytes:
        """The end of what the guests wrote to standard output and error."""
        raise NotImplementedError

    def sql(self, query: str, limit: int = 1000) -> shots.Table:
        raise NotImplementedError

    def devices(self) -> tuple[shots.DeviceRow, ...]:
        """The bundled devices that can run this guest."""
        raise NotImplementedError

    def models(self) -> tuple[str, ...]:
        raise NotImplementedError

    def control(self, action: Literal["trace-on", "trace-off", "pause", "resume", "stop"]) -> None:
        raise NotImplementedError

    def send_input(self, data: bytes) -> None:
        raise NotImplementedError

    def set_device(self, name_or_path: str) -> str:
        """Also how a device file is loaded."""
        raise NotImplementedError

    def set_model(self, model: str) -> str:
        raise NotImplementedError

    def set_frequency(self, text: str) -> str:
        raise NotImplementedError

    def move(self, forms: Iterable[str], category: str) -> str:
        """The name of `Categories.undefined` takes forms out of their category."""
        raise NotImplementedError

    def move_mnemonics(self, mnemonics: Iterable[str], category: str) -> str:
        raise NotImplementedError

    def create_category(self, name: str, cycles: str = "", power: str = "") -> str:
        """Figures are as typed, such as "3" and "113 mW"; the default's where left empty."""
        raise NotImplementedError

    def rename_category(self, name: str, new_name: str) -> str:
        raise NotImplementedError

    def delete_category(self, name: str) -> str:
        raise NotImplementedError

    def set_category(self, name: str, cycles: str = "", power: str = "") -> str:
        """An empty figure stays as it is. The name of `Categories.undefined` sets the default."""
        raise NotImplementedError

    def undo(self) -> str:
        raise NotImplementedError

    def save_device(self, path: str, *, replace: bool = False) -> str:
        """Raises `files.FileInTheWay` unless `replace`, as do the exports."""
        raise NotImplementedError

    def export_xml(self, path: str, *, replace: bool = False) -> str:
        raise NotImplementedError

    def import_xml(self, path: str) -> str:
        raise NotImplementedError

    def export_csv(
        self, path: str, what: str | shots.Table, scope: Scope = EVERYTHING, *, replace: bool = False
    ) -> str:
        """`what` is a table, "timeline", or what `report --by` takes: all its rows are written."""
        raise NotImplementedError
