import hashlib
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from hybridlab.cli import fetch as fetching
from hybridlab.laboratory.external import (
    PEER,
    Entry,
    is_genuine,
    manifest,
    reason_to_skip,
)

CONTENT = b"0.01,0.5\n0.02,0.25\n" * 5000
KOBE = "records/RSN1108_KOBE_KBU000.AT2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.strip("/")
        self.server.requests[name] += 1
        if name.startswith("silent"):
            self.server.closing.wait(30)
            return
        cut = name in ("cut", "stalled") or (name == "flaky" and self.server.requests[name] < 3)
        self.send_response(404 if name == "gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT[:999] if cut else CONTENT[::-1] if name == "corrupt" else CONTENT)
        if name == "stalled":
            self.server.closing.wait(30)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.closing = Counter(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def entries(server, *files):
    digest, address = hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{server.server_port}"
    return [Entry(file, len(CONTENT), digest, f"{address}/{file.split('/')[1]}") for file in files]


def names(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_it_downloads_with_credit_retries_and_then_skips(server, tmp_path, capsys):
    wanted = entries(server, "brfd/good", "records/flaky")
    assert fetching.fetch(wanted, tmp_path)
    assert (tmp_path / "records/flaky").read_bytes() == CONTENT
    said = capsys.readouterr().out
    assert "CC BY-SA 4.0" in said
    assert "PEER" in said
    assert fetching.fetch(wanted, tmp_path)
    assert server.requests == {"good": 1, "flaky": 3}


def test_a_cut_or_corrupt_download_leaves_no_file_and_the_rest_go_on(server, tmp_path, capsys):
    assert not fetching.fetch(
        entries(server, "brfd/cut", "brfd/corrupt", "brfd/gone", "brfd/good"), tmp_path
    )
    assert names(tmp_path) == ["good"]
    assert "checksum" in capsys.readouterr().out


def test_a_stalled_file_does_not_stop_the_later_ones(server, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(fetching, "TIMEOUT", 0.3)
    wanted = entries(server, "brfd/stalled", "brfd/silent", "brfd/good", "mr/flaky")
    assert not fetching.fetch(wanted, tmp_path)
    assert names(tmp_path) == ["flaky", "good"]
    assert capsys.readouterr().out.count("(the server fell silent)") == 2


def test_a_silent_server_is_given_up_within_two_minutes(server, tmp_path, capsys, monkeypatch):
    timeout, asked = fetching.TIMEOUT, Counter()
    monkeypatch.setattr(fetching, "TIMEOUT", 0.05)
    download = fetching.pooch.HTTPDownloader.__call__
    monkeypatch.setattr(
        "pooch.HTTPDownloader.__call__", lambda *args: asked.update([args[1]]) or download(*args)
    )
    wanted = entries(server, *(f"{e.source}/silent{n}" for n, e in enumerate(manifest())))
    assert not fetching.fetch(wanted, tmp_path)
    assert 0 < asked.total() * timeout < 120
    said = capsys.readouterr().out
    assert all(entry.url in said for entry in wanted)


def test_a_failure_of_tls_is_named(server, tmp_path, capsys):
    wanted = entries(server, *(f"brfd/{number}" for number in range(2)))
    secure = [entry._replace(url=entry.url.replace("http:", "https:")) for entry in wanted]
    assert not fetching.fetch(secure, tmp_path)  # this server speaks no TLS
    said = capsys.readouterr().out
    assert said.count("(TLS) failed") == 2
    assert "no connection" not in said


def test_without_a_connection_it_says_which_files_go_where(server, tmp_path, capsys):
    wanted = entries(server, "brfd/first", "records/second")
    server.shutdown()
    server.server_close()
    assert not fetching.fetch(wanted, tmp_path)
    said = capsys.readouterr().out
    assert all(str(tmp_path / entry.file) in said and entry.url in said for entry in wanted)
    assert names(tmp_path) == []


def peer_file(title, peak):
    units = "ACCELERATION TIME SERIES IN UNITS OF G\nNPTS= 3, DT= .01 SEC"
    return f"PEER NGA STRONG MOTION DATABASE RECORD\n{title}\n{units}\n0 {peak} 0\n"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (peer_file("Kobe Japan, 1/16/1995, Kobe University, 0", -0.2758), True),
        (peer_file("Kobe Japan, 1/16/1995, Kobe University, 90", -0.2758), False),
        (peer_file("Kobe Japan, 1/16/1995, Takatori, 0", -0.2758), False),
        (peer_file("Kobe Japan, 1/16/1995, Kobe University, 0", 0.5), False),
        (peer_file("Kobe Japan, 1/16/1995, Kobe University, 0", -0.2758)[:-3], False),
        (CONTENT[:500].decode(), False),
    ],
    ids=["own download", "other component", "other station", "scaled", "cut short", "headerless"],
)
def test_only_that_very_record_passes_under_its_name(server, tmp_path, text, kept):
    (tmp_path / "records").mkdir()
    (tmp_path / KOBE).write_text(text)
    assert fetching.fetch(entries(server, KOBE), tmp_path)
    assert (tmp_path / KOBE).read_text() == (text if kept else CONTENT.decode())
    assert kept or (tmp_path / f"{KOBE}.replaced").read_text() == text


def test_peers_own_files_are_known_by_their_content(external, tmp_path):
    """Saved again with other line ends, so that the checksum is of no help."""
    records = [entry for entry in manifest() if entry.source == "records"]
    assert {entry.file for entry in records} == set(PEER)
    for entry in records:
        lines = (external / entry.file).read_text().splitlines()
        if lines[0].startswith("PEER"):
            (tmp_path / "own").write_bytes(" \r\n".join(lines).encode())
            assert [other for other in records if is_genuine(other, tmp_path / "own")] == [entry]
        else:
            peak = max(abs(float(line.split(",")[1])) for line in lines)
            assert peak == pytest.approx(PEER[entry.file][-1], rel=0.005)


@pytest.mark.parametrize("source", sorted({entry.source for entry in manifest()}))
def test_a_source_has_terms_and_is_a_skip_unless_the_folder_is_named(source, tmp_path, monkeypatch):
    assert source in fetching.SOURCES
    monkeypatch.delenv("HYBRIDLAB_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    assert "hybridlab fetch" in reason_to_skip(source)
    monkeypatch.setenv("HYBRIDLAB_DATA", str(tmp_path))
    assert reason_to_skip(source) == ""


def test_the_named_folder_holds_every_file_of_the_manifest(external):
    assert [e.file for e in manifest() if not is_genuine(e, external / e.file)] == []
