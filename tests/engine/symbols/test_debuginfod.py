"""Symbols, lines and source from a mock of debuginfod on this machine."""

import os
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import build, record, tool
from support.alone import emulate

import blockwatt
from blockwatt.analysis.session.session import Session
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.engine.options import SpanRule
from blockwatt.engine.protocol import Span
from blockwatt.engine.symbols.debuginfod import cache
from blockwatt.engine.symbols.debuginfod.cache import Wish
from blockwatt.engine.symbols.debuginfod.downloads import Downloads

BUILD_ID = "0123456789abcdef"
WISH = Wish(BUILD_ID)
SOURCE = Path(__file__).parent / "guests/plugin.c"
#: Where the compiler claims to have seen it.
SOURCE_PATH = "/no where/plugin.c"


def whole(build_id=BUILD_ID):
    flags = ["-O2", "-g", "-static", "-DPROGRAM", "-DNAME=work", f"-Wl,--build-id=0x{build_id}"]
    return build(f'#line 1 "{SOURCE_PATH}"\n{SOURCE.read_text()}', "arm", flags)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers))
        with suppress(ConnectionError):
            self.server.answer(self)

    def send(self, data, promised=None, status=200):
        self.send_response(status)
        if promised != 0:
            self.send_header("Content-Length", promised or len(data))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def honest(handler):
    files = {"debuginfo": whole(), "source/no%20where/plugin.c": SOURCE}
    path = files.get(handler.path.removeprefix(f"/buildid/{BUILD_ID}/"))
    handler.send(path.read_bytes()) if path else handler.send(b"", status=404)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.asked, mock.answer, mock.may_go_on = [], honest, threading.Event()
        mock.url = f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", mock.url)
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        yield mock
        mock.may_go_on.set()
        mock.shutdown()


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    path = tmp_path_factory.mktemp("debuginfod") / "guest"
    subprocess.run([tool("arm-linux-gnueabihf-strip"), "-o", path, whole()], check=True)
    return path


@pytest.fixture(scope="module")
def nameless(stripped):
    return record(stripped.with_name("run.duckdb"), [stripped], "--cache=off").path


def functions(viewer):
    return {row["name"] for row in viewer.report("function").rows}


def download(wish=WISH):
    downloads = Downloads()
    downloads.start(wish)
    downloads.wait()
    return downloads.problems


def after_a_while(handler):
    handler.server.may_go_on.wait(20)
    honest(handler)


def test_a_recording_keeps_names_that_arrive_after_its_guest_has_ended(
    server, stripped, tmp_path, monkeypatch
):
    server.answer = lambda handler: (time.sleep(1), honest(handler))
    recorded = record(tmp_path / "run.duckdb", [stripped], "--cache=off")
    monkeypatch.delenv("DEBUGINFOD_URLS")
    shutil.rmtree(tmp_path / "cache")
    with blockwatt.open(recorded.path) as run:
        query = "SELECT instructions > 100 AS ran FROM functions WHERE name = 'work_tail'"
        assert run.sql(query) == [{"ran": True}]


def test_a_span_waits_for_its_name(server, stripped):
    run = emulate([stripped], spans=(SpanRule("s", "work_tail"),))
    assert ({span.span_id for span in run.of(Span)}, run.notes) == ({0}, [])


def test_a_reader_gets_names_lines_and_source_and_then_needs_only_the_cache(
    server, nameless, monkeypatch
):
    def source():
        with Viewer(nameless) as viewer:
            assert viewer.sql("FROM functions WHERE name = 'work_tail'").rows
            function = viewer.graph().names.index("work_tail")
            lines = viewer.calls.annotate(*viewer.priced(), function).lines
            return {(line.file, line.line): line.text for line in lines}

    assert source()[SOURCE_PATH, 8] == SOURCE.read_text().splitlines()[7]
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert "sum += i" in source()[SOURCE_PATH, 8]
    assert len(server.asked) == 2


def test_without_the_variable_no_server_is_asked(server, nameless, monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS")
    with Viewer(nameless) as viewer:
        assert "<guest>" in functions(viewer)
        viewer.report("line")
    assert not server.asked
    assert not os.path.exists(cache.folder())


def test_the_tuis_session_answers_at_once_and_takes_the_names_when_they_come(server, nameless):
    server.answer = after_a_while
    with Session(nameless) as session:
        assert "<guest>" in functions(session)
        assert any("being asked" in note for note in session.report("line").notes)
        assert session.is_downloading
        server.may_go_on.set()
        session.calls.files.downloads.wait()
        assert session.refresh()
        assert "work_tail" in functions(session)
        assert SOURCE_PATH in {row["file"] for row in session.report("line").rows}
        assert not session.is_downloading


def endless(handler, piece, pause_seconds):
    handler.send(b"\x7fELF", promised=0)
    while not handler.server.may_go_on.wait(pause_seconds):
        handler.wfile.write(piece)


FAULTS = {
    "of another build": lambda h: h.send(whole("ff" * 8).read_bytes()),
    "broke its answer off": lambda h: h.send(whole().read_bytes()[:-1], whole().stat().st_size),
    "a damaged file": lambda h: h.send(whole().read_bytes()[:9000], promised=0),
    "other than an ELF file": lambda h: h.send(b"<html>Log in</html>"),
    "status 503": lambda h: h.send(b"", status=503),
    "a file of over": lambda h: h.send(b"\x7fELF", promised=10**12),
    "MAXSIZE": lambda h: endless(h, bytes(1 << 20), 0),
    "too little": lambda h: endless(h, b"x", 0.05),
    "within 1 s": lambda h: h.server.may_go_on.wait(20),
}


@pytest.mark.parametrize("problem", FAULTS)
def test_a_faulty_server_leaves_nothing_in_the_cache(server, problem, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    monkeypatch.setenv("DEBUGINFOD_MAXSIZE", str(5 << 20))
    server.answer = FAULTS[problem]
    (found,) = download()
    assert problem in found
    assert not os.path.exists(cache.folder())


def test_the_next_server_is_tried_and_secrets_stay_out_of_notes(server, monkeypatch, tmp_path):
    server.answer = lambda h: h.send(b"", status=500) if "token" in h.path else honest(h)
    (tmp_path / "headers").write_text("X-Key: k\r\n\n")
    monkeypatch.setenv("DEBUGINFOD_HEADERS_FILE", str(tmp_path / "headers"))
    first = server.url.replace("//", "//me:secret@")
    monkeypatch.setenv("DEBUGINFOD_URLS", f"{first}/token ima:ignore {server.url}/")
    assert download() == [f"127.0.0.1:{server.server_port} answered with status 500"]
    assert (tmp_path / "cache" / BUILD_ID / "debuginfo").read_bytes() == whole().read_bytes()
    sent = [(headers["Authorization"], headers["X-Key"]) for _, headers in server.asked]
    assert sent == [("Basic bWU6c2VjcmV0", "k"), (None, "k")]


def test_a_miss_is_remembered_for_a_while_and_a_spoilt_file_is_replaced(server, tmp_path):
    server.answer = lambda handler: handler.send(b"", status=404)
    assert download() == download() == []
    assert len(server.asked) == 1
    server.answer, path = honest, tmp_path / "cache" / BUILD_ID / "debuginfo"
    (tmp_path / "cache/cache_miss_s").write_text("0\n")
    download()
    path.unlink()
    path.write_bytes(whole().read_bytes()[:9000])
    download()
    assert (len(server.asked), path.read_bytes()) == (3, whole().read_bytes())


def test_what_a_run_names_cannot_lead_out_of_the_cache(server):
    for wish in (Wish("../../x"), Wish(""), Wish(BUILD_ID, "relative.c")):
        assert download(wish) == cache.cached(wish) == []
    assert not server.asked
