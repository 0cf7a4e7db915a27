# The defaults of a weight search on predicted mentions, in addition to the preset `weights`.
mentions: predicted
thresholds: [0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65]
models:
  train_on: predicted
  pairs: {singleton_weight: 1}
