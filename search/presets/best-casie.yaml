# The winner of the default search on CASIE's raw text, for `newstune train best-casie`.
format_version: 3
kind: weights
corpus: casie
weights: {k_c: 3.2, k_l: {C1: 0.5}, k_n: 0.22}
decisions:
  candidate_threshold: 0.15
  threshold: 0.4
  slope: 0.4253
  intercept: -0.0667
  link_threshold: 0.4
scoring: {mentions: predicted, tuned_on: [train, dev]}
config:
  profiler:
    variant: direct
    width: 48
    epochs: 9
    batch_size: 16
    learning_rate: 0.00293
    weight_decay: 0.721
    dropout: 0.179
    input_dropout: 0.571
    balance: 0.191
    f1_weight: 0.673
    speech_weight: 0.78
  profiler_from: {corpus: newsdiscourse, held_out: true, seeds: [1000]}
  pairs:
    features: [lexical, discourse, vectors, ontology, detection]
    singleton_weight: 1
  train_on: predicted
