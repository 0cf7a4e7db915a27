# The protocol of Choubey et al. (2020) on KBP, for `--corpus PATH`: their models, trained on the
# KBP 2015 documents that NewsDiscourse labels, and their sweep, with K_L in its two groups.
mentions: predicted
tune_on: dev
method: sweep
axes: {k_m: {}, k_c: {}, k_l.M2+C1: {}, k_l.C2+D1+D2+D3+D4: {}, k_s: {}, k_n: {}}
seeds: 1
calibrate: false
thresholds: []
models:
  train_on: gold
  pairs: {singleton_weight: 0}
  content_types_from: newsdiscourse
  profiler: {variant: document_encoding}
  singletons: {variant: paper}
