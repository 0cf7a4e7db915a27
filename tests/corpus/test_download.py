"""Corpus downloads, from a mirror on loopback."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from polling import find_free_port

from newstune import load_corpus
from newstune.corpus import download

ARTICLE = b"<ArticleInfo><Text>It rained.</Text></ArticleInfo>"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Serve `a.xml` and `b.xml` on loopback. Yield the files and the list of requested paths."""
    files = {"a.xml": ARTICLE, "b.xml": ARTICLE + b"\n"}
    requests = []
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if files.get("rate_limited") and requests.count(self.path) == 1:
                self.send_response(429)
                self.send_header("Retry-After", "1")
                self.end_headers()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(files[self.path.rpartition("/")[2]])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "read_checksums", lambda name: hashes)
        monkeypatch.setenv("NEWSTUNE_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path))
        monkeypatch.delenv("NEWSTUNE_DATA", raising=False)
        yield files, requests
        server.shutdown()


def test_fetch_downloads_each_file_once_from_pinned_commit(mirror, cli):
    files, requests = mirror
    assert cli("data", "fetch", "hieve")[0] == 0
    assert len(load_corpus("hieve").documents) == 2
    assert sorted(requests) == [f"/{download.REPOSITORY_PATHS['hieve']}/{name}" for name in files]


def test_fetch_rejects_checksum_mismatch_and_keeps_valid_files(mirror, cli):
    files, requests = mirror
    valid_content = files["b.xml"]
    files["b.xml"] = b"other"
    status, _, message = cli("data", "fetch", "hieve")
    assert status == 2
    assert "SHA256" in message
    files["b.xml"] = valid_content
    assert len(load_corpus("hieve").documents) == 2
    assert sum(path.endswith("a.xml") for path in requests) == 1


def test_fetch_honors_retry_after_and_bypasses_proxy_on_loopback(mirror, monkeypatch):
    files, requests = mirror
    files["rate_limited"] = True
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{find_free_port()}")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", "")
    start_time = time.monotonic()
    assert len(load_corpus("hieve").documents) == 2
    assert len(requests) == 4
    assert time.monotonic() - start_time >= 1
