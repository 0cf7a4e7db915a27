"""Timeouts against a slow MLflow server: a mock on loopback, with scaled-down times."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from newstune import InputError
from newstune.search.tracking import store, tracker
from newstune.search.tracking.runs import RunRecord

pytestmark = pytest.mark.integration

PROBE_TIMEOUT_SECONDS = 1
MOCK_RUN = {
    "info": {"run_id": "run", "experiment_id": "1", "artifact_uri": "mlflow-artifacts:/1/run"}
}
RESPONSES = {
    "get-by-name": {"experiment": {"experiment_id": "1", "lifecycle_stage": "active"}},
    "create": {"run": MOCK_RUN},
    "get": {"run": MOCK_RUN},
}


class MockMlflowHandler(BaseHTTPRequestHandler):
    def respond(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        endpoint = self.path.partition("?")[0].rpartition("/")[2]
        self.server.stopped.wait(self.server.delays.get(endpoint, 0))
        if self.command == "PUT":
            self.server.artifacts.append((endpoint, content))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(RESPONSES.get(endpoint, {})).encode())

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """A mock server. `delays` maps a path's last component to its response delay in seconds."""
    with ThreadingHTTPServer(("127.0.0.1", 0), MockMlflowHandler) as server:
        server.delays, server.artifacts, server.stopped = {}, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("MLFLOW_HTTP_REQUEST_TIMEOUT", raising=False)
        monkeypatch.setattr(store, "_PROBE_TIMEOUT_SECONDS", PROBE_TIMEOUT_SECONDS)
        yield server
        server.stopped.set()
        server.shutdown()


def test_upload_may_exceed_probe_timeout(server, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tracker, "_OUTAGE_TIMEOUT_SECONDS", 1)
    server.delays["report.html"] = 1.5 * PROBE_TIMEOUT_SECONDS
    (tmp_path / "report.html").write_text("report")
    sender = tracker.Tracker(tmp_path, "slow")
    sender.log_run(RunRecord("search", "search", 0, 1, artifacts=["report.html"]))
    sender.close()
    assert server.artifacts == [("report.html", b"report")]
    assert "MLflow" not in capfd.readouterr().err
    assert "MLFLOW_HTTP_REQUEST_TIMEOUT" not in os.environ


def test_open_store_times_out_unless_user_sets_longer_timeout(server, monkeypatch):
    server.delays["get-by-name"] = 1.5 * PROBE_TIMEOUT_SECONDS
    with pytest.raises(InputError, match="cannot be used"):
        store.open_store()
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    assert store.open_store()[1] == "1"


def test_close_times_out_on_unresponsive_server(server, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(tracker, "_STALL_TIMEOUT_SECONDS", 0.2)
    server.delays["search"] = 20
    sender = tracker.Tracker(tmp_path, "stalled")
    sender.log_run(RunRecord("search", "search", 0, 1))
    sender.close()
    assert "MLflow is missing 1 run." in capfd.readouterr().err
