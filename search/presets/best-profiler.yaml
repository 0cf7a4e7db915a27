# The best profiler found on NewsDiscourse so far, for `newstune train best-profiler`.
format_version: 3
kind: profiler
corpus: newsdiscourse
seeds: [1000]
config:
  encoder:
    name: FacebookAI/roberta-large
    revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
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
