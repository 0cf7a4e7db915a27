"""The event coreference ILP: its terms, its solvers, and solving it across many weights.

Mentions are indexed in text order, and p[i, j] is the probability that i and j corefer.

Variables:

    x[i, j] in {0, 1}   for each pair: 1 if the two are linked. x[j, i] is the same variable.
    y[i, j] >= 0        for each j in P(i): 1 if i incurs its K_L penalty for a link to j.

Objective, minus the constant sum of -log(1 - p[i, j]):

    minimise   sum over i < j of c[i, j] x[i, j]   +   sum over i, and j in P(i), of w[i] y[i, j]

    c[i, j] = -log p[i, j] + log(1 - p[i, j]) + sum over the link terms of weight * sign * count

Constraints:

    x[i, j] + x[i, k] - x[j, k] <= 1                for all distinct i, j, k: links form chains
    y[i, j] >= x[i, j] - sum over k in E(i) of x[i, k]

Here w[i] is the K_L weight of the content type of i. P(i) holds the later mentions that are in
neither that type nor M1, and E(i) the earlier mentions of other types. A link to one of E(i)
exempts i from its penalties. `objective.Costs` holds c, w, P and E as `links`, `penalty`,
`penalized` and `exempting`.

`solver` solves the ILP with the built-in solver in `exact`, and passes the components that exceed
its step limit to Gurobi or CBC in `mip`. `parametric_grid` solves it at every point of a grid of
weights, and `parametric_line` along a line segment.
"""
