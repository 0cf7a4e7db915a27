"""The MIP server subprocess and its messages. It solves requests with Gurobi or CBC."""

import math
import signal
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import Final, Literal

from newstune.core.array_types import Floats, Ints
from newstune.ilp.mip import backends
from newstune.ilp.mip.cutting_planes import solve_with_cutting_planes
from newstune.ilp.objective import Costs
from newstune.ilp.solver_config import SolverName

GRACE_SECONDS: Final = 2
"""Added to a request's timeout, because CBC can overrun its time limit."""


@dataclass(frozen=True)
class MipRequest:
    """A request to solve one component with a MIP solver."""

    costs: Costs
    solver: SolverName
    timeout_seconds: float


@dataclass(frozen=True)
class MipResponse:
    """The result of a `MipRequest`.

    Attributes:
        chains: The chain index of each mention, or None if optimality was not proven.
        solver: The solver that ran last, or `lost` if the server hung or died.
        license_error: The reason why Gurobi was unavailable for some or all of the request.
    """

    chains: Ints | None
    solver: Literal["gurobi", "cbc", "lost"]
    license_error: str | None = None


class ControlMessage(Enum):
    """Messages other than solve requests and responses."""

    READY = auto()  # sent by the server after it starts and after it releases its licence
    RELEASE_LICENSE = auto()


class _BackendWithFallback:
    """The backend of one request. With `auto`, it switches to CBC after the first Gurobi error."""

    def __init__(self, solver: SolverName) -> None:
        self._may_fall_back = solver == "auto"
        self.active_solver: Literal["gurobi", "cbc"] = "cbc" if solver == "cbc" else "gurobi"
        self.license_error: str | None = None

    def __call__(
        self, program: backends.MixedIntegerProgram, timeout_seconds: float
    ) -> Floats | None:
        if self.active_solver == "gurobi":
            try:
                return backends.solve_with_gurobi(program, timeout_seconds)
            except backends.GurobiUnavailableError as error:
                self.license_error = str(error)
            if not self._may_fall_back:
                return None
            self.active_solver = "cbc"
        return backends.solve_with_cbc(program, timeout_seconds)


def _handle_request(request: MipRequest) -> MipResponse:
    backend = _BackendWithFallback(request.solver)
    chains = solve_with_cutting_planes(request.costs, backend, request.timeout_seconds)
    return MipResponse(chains, backend.active_solver, backend.license_error)


def serve_requests(connection: Connection) -> None:
    """Handle requests until the client closes `connection`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the client handles Ctrl-C
    try:
        connection.send(ControlMessage.READY)
        while True:
            request = connection.recv()
            if request is ControlMessage.RELEASE_LICENSE:
                backends.release_gurobi_license()
                connection.send(ControlMessage.READY)
                continue
            # The client kills a hung server. SIGALRM does so if the client was itself killed.
            signal.alarm(math.ceil(request.timeout_seconds) + 2 * GRACE_SECONDS)
            connection.send(_handle_request(request))
            signal.alarm(0)
    except EOFError, ConnectionError:
        backends.release_gurobi_license()
