"""A real guest's traffic becomes Wi-Fi time."""

import socket
import threading

from pytest import approx
from support import blockwatt_json, busybox_root, record
from support.phones import profile_xml


def test_bytes_to_and_from_outside_the_run_are_wifi_time(tmp_path):
    def answer():
        with server.accept()[0] as client:
            client.recv(3000, socket.MSG_WAITALL)
            client.sendall(b"y" * 22_000)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        argv = ["/bin/busybox", "nc", "127.0.0.1", server.getsockname()[1]]
        root = busybox_root("arm")
        run = record(tmp_path / "nc.duckdb", argv, "--net", sysroot=root, stdin=b"x" * 3000)
    assert run.stdout == b"y" * 22_000, run.stderr
    (profile := tmp_path / "profile.xml").write_text(profile_xml(1))
    result = blockwatt_json("power", run.path, "--profile", profile, "--wifi-rate", "1Mbit/s")
    # Standard input and output carried as much again, and are no network.
    assert result["totals"]["wifi_mah"] == approx(25_000 * 8 / 1e6 * 120 / 3600)
