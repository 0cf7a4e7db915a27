format_version: 3
kind: pairs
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
  width: 6
  dropout: 0.3
  epochs: 8
  batch_size: 2
  learning_rate: 0.01
  weight_decay: 0.1
  schedule: cosine
  averaging: 0.0
  extra_encoders: []
  encoder_learning_rate: 5e-05
  layer_decay: 0.9
  variant: neural
  features:
  - lexical
  - discourse
  - vectors
  - ontology
  verbocean:
  schemas:
  input_dropout: 0.7
  mention_dropout: 0.2
  upper_layers: true
  reach: 3
  rounds: 1
  singleton_weight: 1.0
  cost_fc: 1.3
  cost_sp: 2.5
  cost_ss: 5.0
  decoding: pairs
  regularization: 1.0
  bags: 10
  options: {}
provenance:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  chosen_on: dev
  metric: blanc
  seeds:
    1000: 68.02117446934784
  versions:
    newstune: 0.1.0
    torch: 2.16.0
    transformers: 5.27.1
    ray: 2.61.0
    optuna: 5.1.0
    mlflow: 3.19.0
    mip: 3.0.0
    gurobipy: 14.0.0
  mlflow_run: c8fdcd4f03534048ab395485cfd5f063
