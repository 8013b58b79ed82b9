"""A private sshd on loopback, with its own port, keys and settings. It admits this user alone."""

import contextlib
import fcntl
import getpass
import os
import pty
import shutil
import socket
import struct
import subprocess
import sys
import termios
import threading
import time

_SETTINGS = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
AllowUsers {user}
AuthenticationMethods publickey
DisableForwarding yes
PermitUserRC no
PidFile none
StrictModes no
UsePAM no
"""


class SshServer(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not (sshd and shutil.which("ssh")):
            sys.exit("install Debian's openssh-server and openssh-client")
        for name in ("host", "user"):
            key = ["-t", "ed25519", "-N", "", "-f", folder / name]
            subprocess.run(["ssh-keygen", "-q", *key], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = _SETTINGS.format(port=port, folder=folder, user=getpass.getuser())
        (folder / "sshd_config").write_text(settings)
        (folder / "known_hosts").write_text(
            f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}"
        )
        if os.getuid() == 0:
            # Debian's sshd insists on it, and leaves making it to its service.
            os.makedirs("/run/sshd", 0o755, exist_ok=True)
        log = folder / "sshd.log"
        log.touch()
        server = subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", log])
        self.callback(server.wait)
        self.callback(server.terminate)
        while "Server listening" not in log.read_text():
            if server.poll() is not None:
                sys.exit(f"sshd did not start: {log.read_text()}")
            time.sleep(0.05)
        options = {
            "UserKnownHostsFile": folder / "known_hosts",
            "GlobalKnownHostsFile": "/dev/null",
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "BatchMode": "yes",
        }
        self._client = ["ssh", "-F", "/dev/null", "-tt", "-p", str(port), "-i", folder / "user"]
        self._client += [f"-o{name}={value}" for name, value in options.items()]

    @contextlib.contextmanager
    def login(self, script):
        """Runs it on a terminal, and gives what that shows. At the end the client is killed."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        client = subprocess.Popen(
            [*self._client, "127.0.0.1", script],
            env={**os.environ, "TERM": "xterm-256color"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        screen = bytearray()

        def read():
            with contextlib.suppress(OSError):
                while data := os.read(ours, 1 << 16):
                    screen.extend(data)

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            yield screen
        finally:
            client.kill()
            client.wait()
            reader.join()
            os.close(ours)
