format_version: 2
kind: weights
corpus: sample
seeds:
- 0
threads: 1
weights:
  k_m: 3.0
  k_c: 3.0
  k_l: 0.5
  k_s: 0.5
  k_n: 0.5
  k_p: 0.0
scoring:
  mentions: gold
  tuned_on:
  - dev
  match: span
  types:
config:
  profiler:
    encoder:
      name: sentence-transformers/all-MiniLM-L6-v2
      revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      layers:
      window: 512
    width: 4
    dropout: 0.2
    epochs: 6
    batch_size: 2
    learning_rate: 0.01
    weight_decay: 0.05
    schedule: cosine
    averaging: 0.0
    variant: attentive
    task: content
    labels:
    input_dropout: 0.55
    heads: 1
    cues: true
    balance: 0.3
    speech_weight: 0.3
    smoothing: 0.05
    svm_c: 10.0
    options: {}
  pairs:
    encoder:
      name: sentence-transformers/all-MiniLM-L6-v2
      revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      layers:
      window: 512
    width: 6
    dropout: 0.3
    epochs: 8
    batch_size: 2
    learning_rate: 0.01
    weight_decay: 0.1
    schedule: cosine
    averaging: 0.0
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
    cost_fc: 1.3
    cost_sp: 2.5
    cost_ss: 5.0
    decoding: pairs
    regularization: 1.0
    bags: 10
    options: {}
  singletons:
    encoder:
      name: sentence-transformers/all-MiniLM-L6-v2
      revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      layers:
      window: 512
    width: 4
    dropout: 0.5
    epochs: 6
    batch_size: 8
    learning_rate: 0.002
    weight_decay: 0.05
    schedule: cosine
    averaging: 0.0
    variant: light
  triggers:
    encoder:
      name: sentence-transformers/all-MiniLM-L6-v2
      revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      layers:
      window: 512
    width: 6
    dropout: 0.1
    epochs: 30
    batch_size: 4
    learning_rate: 0.01
    weight_decay: 0.05
    schedule: cosine
    averaging: 0.0
  profiler_from:
  pairs_from:
  content_types_from:
provenance:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  models_and_mentions_hash: 
    d71a6c7e01e538ef9229d0699f2aed9aca98bbeadf67e0051f277319820e53b7
  chosen_on: dev
  method: sweep
  mentions: gold
  versions:
    newstune: 0.1.0
    torch: 2.13.0+cpu
    transformers: 5.27.1
    ray: 2.61.0
    optuna: 5.1.0
    mlflow: 3.19.0
    mip: 3.0.0
    gurobipy: 14.0.0
  mlflow_run: 7091d1d55331480999a136731eae28f1
