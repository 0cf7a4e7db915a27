"""The MIP fallback: cutting planes on Gurobi or CBC, run in a subprocess."""
