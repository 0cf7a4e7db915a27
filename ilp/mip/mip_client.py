"""The client of the MIP subprocess, which limits a solver's hang or crash to a single solve."""

import contextlib
import subprocess
import sys
import weakref
from multiprocessing.connection import Connection, Pipe
from typing import Final

from newstune.ilp.mip.mip_server import GRACE_SECONDS, ControlMessage, MipRequest, MipResponse

_SERVER_MODULE: Final = "newstune.ilp.mip"
_START_TIMEOUT_SECONDS: Final = 120
_STOP_TIMEOUT_SECONDS: Final = 20  # includes releasing a floating licence


class MipClient:
    """Sends requests to a MIP server subprocess.

    The server starts on first use and restarts after a failure. It exits when the client is closed
    or garbage-collected, or when the client's process exits.
    """

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def solve(self, request: MipRequest) -> MipResponse:
        """Return the server's response, whose `solver` is `lost` if the server hung or died."""
        response = self._send_request(request, request.timeout_seconds + GRACE_SECONDS)
        return response if isinstance(response, MipResponse) else MipResponse(None, "lost")

    def release_license(self) -> None:
        """Dispose of the Gurobi environment, if there is one. The next solve opens another."""
        if self._is_running():
            self._send_request(ControlMessage.RELEASE_LICENSE, _STOP_TIMEOUT_SECONDS)

    def close(self) -> None:
        """Stop the server, if it was started."""
        if self.process:
            self._finalizer()
            self.process = None

    def _is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def _start_server(self) -> None:
        self._connection, server_connection = Pipe()
        with server_connection:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", _SERVER_MODULE, str(server_connection.fileno())],
                pass_fds=[server_connection.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # both solvers print banners
            )
        self._finalizer = weakref.finalize(self, _stop_server, self.process, self._connection)
        self._receive_response(_START_TIMEOUT_SECONDS)

    def _send_request(
        self, message: MipRequest | ControlMessage, timeout_seconds: float
    ) -> MipResponse | ControlMessage | None:
        """Return the server's response, or None if the server died or timed out."""
        response = None
        try:
            with contextlib.suppress(EOFError, ConnectionError, TimeoutError):
                if not self._is_running():
                    self._start_server()
                self._connection.send(message)
                response = self._receive_response(timeout_seconds)
        finally:
            # This also runs after Ctrl-C, when the server is still busy with a cancelled solve.
            if response is None and self.process:
                self.process.kill()
                self.close()
        return response

    def _receive_response(self, timeout_seconds: float) -> MipResponse | ControlMessage:
        if not self._connection.poll(timeout_seconds):
            raise TimeoutError
        response: MipResponse | ControlMessage = self._connection.recv()
        return response


def _stop_server(process: subprocess.Popen[bytes], connection: Connection) -> None:
    connection.close()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_STOP_TIMEOUT_SECONDS)
    process.kill()
    process.wait()
