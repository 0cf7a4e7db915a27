"""Decomposition of a document into independent components. `newstune.ilp` defines the symbols."""

import numpy as np

from newstune.core.array_types import Ints
from newstune.ilp.exact.jit import jit_internal, jit_no_alloc
from newstune.ilp.objective import Costs


@jit_internal
def find_components(costs: Costs) -> Ints:
    """Label each mention's component, such that an optimal clustering links no two components.

    Components are merged until this holds for each i and each earlier k in another component:

        c[i, k] >= w[i] * (the number of P(i) in i's component)    if k is in E(i)
        c[i, k] >= 0                                               otherwise

    Splitting a clustering along the components then cannot raise its cost: a mention that loses its
    exemption incurs at most the first right-hand side, and saves at least that much on a link.

    Returns:
        [mention]: the first mention of its component.
    """
    penalty = costs.penalty
    mention_count = len(penalty)
    components = np.arange(mention_count)
    changed = True
    while changed:
        changed = False
        for mention in range(mention_count):
            max_penalty = 0.0
            for later in range(mention + 1, mention_count):
                if costs.penalized[mention, later] and components[later] == components[mention]:
                    max_penalty += penalty[mention]
            for antecedent in range(mention):
                max_saving = max_penalty if costs.exempting[mention, antecedent] else 0.0
                may_lower_cost = costs.links[mention, antecedent] < max_saving
                if may_lower_cost and components[antecedent] != components[mention]:
                    merge_labels(components, components[antecedent], components[mention])
                    changed = True
    return components


@jit_no_alloc
def merge_labels(labels: Ints, label: int, other_label: int) -> None:
    """Relabel the members of two sets in place, with the lower of the two labels."""
    merged_label = min(label, other_label)
    for mention in range(len(labels)):
        if labels[mention] == label or labels[mention] == other_label:
            labels[mention] = merged_label


@jit_internal
def find_members(labels: Ints, label: int) -> Ints:
    """Return the indices at which `labels` equals `label`."""
    members = np.zeros(len(labels), np.int64)
    count = 0
    for mention in range(len(labels)):
        if labels[mention] == label:
            members[count] = mention
            count += 1
    return members[:count]


@jit_internal
def select_component_costs(costs: Costs, mentions: Ints) -> Costs:
    """Return `costs` restricted to `mentions`: `Costs.select_mentions` for compiled code."""
    mention_count = len(mentions)
    links = np.empty((mention_count, mention_count))
    penalty = np.empty(mention_count)
    penalized = np.empty((mention_count, mention_count), np.bool_)
    exempting = np.empty((mention_count, mention_count), np.bool_)
    for row in range(mention_count):
        penalty[row] = costs.penalty[mentions[row]]
        for column in range(mention_count):
            pair = (mentions[row], mentions[column])
            links[row, column] = costs.links[pair]
            penalized[row, column] = costs.penalized[pair]
            exempting[row, column] = costs.exempting[pair]
    return Costs(links, penalty, penalized, exempting)
