"""The solver's config. Importing this module does not import Numba."""

from typing import Final, Literal

from pydantic import Field, NonNegativeInt

from newstune.core.config import Config

SolverName = Literal["auto", "gurobi", "cbc"]

PROOF_TIMEOUT_SECONDS: Final = 150
"""Without a time budget, the timeout of each stage that only adds proofs, over all documents."""


class SolverConfig(Config):
    """Settings of the ILP solver.

    Attributes:
        name: The MIP solver. `auto` uses Gurobi, and CBC for each solve for which Gurobi is missing
            or not licensed.
        time_limit: The MIP solver's timeout per document, in seconds. After a timeout, the document
            is reported as not proven optimal.
        branch_steps: The built-in solver's step limit per 250 mentions. Components that exceed it
            are passed to the MIP solver. With 0, all components are.
    """

    name: SolverName = "auto"
    time_limit: float = Field(60, gt=0, le=1e6)
    branch_steps: NonNegativeInt = Field(300_000_000, lt=2**62)
