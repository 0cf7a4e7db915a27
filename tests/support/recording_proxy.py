"""Runs a command with loopback only, behind a proxy that records and rejects each request.

unshare --net python recording_proxy.py REQUESTS_FILE COMMAND...
"""

import os
import socket
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

request_lines = []


class RecordingHandler(socketserver.StreamRequestHandler):
    def handle(self):
        request_lines.append(self.rfile.readline().decode("latin-1"))
        self.wfile.write(b"HTTP/1.0 502 Bad Gateway\r\n\r\n")


if __name__ == "__main__":
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "not inside a network namespace of its own"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with socket.create_connection(server.server_address) as probe:  # tests the recording
            probe.sendall(b"PROBE\n")
            probe.recv(1)
        address = f"http://127.0.0.1:{server.server_address[1]}"
        environment = {
            name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
        }
        environment |= {"http_proxy": address, "https_proxy": address}
        status = subprocess.run(sys.argv[2:], env=environment).returncode
    Path(sys.argv[1]).write_text("".join(request_lines))
    sys.exit(status)
