"""/proc and /sys, made from the guest machine's own state. The host's never show through."""

from blockwatt.engine.linux.files.nodes import Entry, Folder, Link
from blockwatt.engine.linux.tasks import Kernel


def mount(kernel: Kernel) -> None:
    def own() -> dict[str, Entry]:
        assert kernel.current
        process = kernel.current.process
        files = {str(fd): Link(file) for fd, file in process.descriptors.files.items()}
        return {"exe": Link(process.executable), "fd": Folder(files)}

    kernel.filesystem.namespace.mounts["proc"] = Folder({"self": Folder(own)})
