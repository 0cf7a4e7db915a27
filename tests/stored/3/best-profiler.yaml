format_version: 3
kind: profiler
corpus: sample
seeds:
- 1000
threads: 1
config:
  encoder:
    name: sentence-transformers/all-MiniLM-L6-v2
    revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    layers:
    window: 512
    headline: false
    trained_layers: 0
  width: 4
  dropout: 0.125
  epochs: 6
  batch_size: 2
  learning_rate: 0.01
  weight_decay: 0.7
  schedule: cosine
  averaging: 0.0
  extra_encoders: []
  encoder_learning_rate: 5e-05
  layer_decay: 0.9
  variant: direct
  task: content
  labels:
  input_dropout: 0.674
  token_layer: 2
  heads: 1
  cues: true
  balance: 0.106
  speech_weight: 0.124
  smoothing: 0.05
  f1_weight: 0.421
  least_steps: 24
  svm_c: 10.0
  options: {}
  ensemble: []
provenance:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  chosen_on: dev
  metric: macro_f1
  seeds:
    1000: 41.62268043846992
  versions:
    newstune: 0.1.0
    torch: 2.16.0
    transformers: 5.27.1
    ray: 2.61.0
    optuna: 5.1.0
    mlflow: 3.19.0
    mip: 3.0.0
    gurobipy: 14.0.0
  mlflow_run: f60ef6cff7e94aacad57db9ecd90f038
