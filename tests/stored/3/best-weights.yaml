format_version: 3
kind: weights
corpus: sample
seeds:
- 0
threads: 1
weights:
  k_m: 1.0
  k_c: 4.0
  k_l: 0.5
  k_s: 0.5
  k_n: 0.5
  k_p: 0.0
decisions:
  candidate_threshold: 0.15
  threshold: 0.5
  slope: 1.1344
  intercept: 0.5973
  link_threshold: 0.5
scoring:
  mentions: predicted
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
      headline: false
      trained_layers: 0
    width: 4
    dropout: 0.2
    epochs: 6
    batch_size: 2
    learning_rate: 0.01
    weight_decay: 0.05
    schedule: cosine
    averaging: 0.0
    extra_encoders: []
    encoder_learning_rate: 5e-05
    layer_decay: 0.9
    variant: attentive
    task: content
    labels:
    input_dropout: 0.55
    token_layer:
    heads: 1
    cues: true
    balance: 0.3
    speech_weight: 0.3
    smoothing: 0.05
    f1_weight: 0.0
    least_steps: 1
    svm_c: 10.0
    options: {}
    ensemble: []
  pairs:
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
    - detection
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
  singletons:
    encoder:
      name: sentence-transformers/all-MiniLM-L6-v2
      revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      layers:
      window: 512
      headline: false
      trained_layers: 0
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
      headline: false
      trained_layers: 0
    width: 4
    dropout: 0.2
    epochs: 20
    batch_size: 4
    learning_rate: 0.01
    weight_decay: 0.1
    schedule: cosine
    averaging: 0.0
    extra_encoders: []
    encoder_learning_rate: 5e-05
    layer_decay: 0.9
    variant: spans
    input_dropout: 0.3
    threshold: 0.4
    pair_weight: 1.0
  profiler_from:
  pairs_from:
  content_types_from:
  train_on: predicted
  folds: 2
  candidate_threshold: 0.15
  train_on_dev: false
  pair_members: 1
provenance:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  models_and_mentions_hash: 
    e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
  chosen_on: dev
  method: sweep
  mentions: predicted
  versions:
    newstune: 0.1.0
    torch: 2.16.0
    transformers: 5.27.1
    ray: 2.61.0
    optuna: 5.1.0
    mlflow: 3.19.0
    mip: 3.0.0
    gurobipy: 14.0.0
  mlflow_run: ff69f57ed1644d2888fa2f28a9777ed5
