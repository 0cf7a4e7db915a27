format_version: 1
id: b1647cec0ddf42d19151ce9337275840
started: 1798918043.5917933
kind: weights
data:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  models_and_mentions_hash: 
    1d2403e8368f0038a1d7ee86a5f8a247162802aa98d4e8f135ab55ff28ce0445
settings:
  format_version: 1
  cpus: 1
  gpus:
  corpus: sample
  problems:
  method: optimize
  objective: avg
  tune_on:
  report_on:
  axes:
    k_m:
      low: 0.0
      high: 5.0
      step: 0.5
    k_c:
      low: 0.0
      high: 5.0
      step: 0.5
    k_l.M2:
      low: 0.0
      high: 2.0
      step: 0.5
    k_l.C1:
      low: 0.0
      high: 2.0
      step: 0.5
    k_l.C2:
      low: 0.0
      high: 2.0
      step: 0.5
    k_l.D1:
      low: 0.0
      high: 2.0
      step: 0.5
    k_l.D2:
      low: 0.0
      high: 2.0
      step: 0.5
    k_l.D3:
      low: 0.0
      high: 2.0
      step: 0.5
    k_l.D4:
      low: 0.0
      high: 2.0
      step: 0.5
    k_s:
      low: 0.0
      high: 5.0
      step: 0.5
    k_n:
      low: 0.0
      high: 2.0
      step: 0.5
  fixed:
    k_m: 0.0
    k_c: 0.0
    k_l: 0.0
    k_s: 0.0
    k_n: 0.0
    k_p: 0.0
  choose: plateau
  trials: 60
  folds: 5
  seed: 0
  solver:
    name: auto
    time_limit: 60.0
    branch_steps: 300000000
  mentions: gold
  profiler:
  pairs:
  encoder:
    name: sentence-transformers/all-MiniLM-L6-v2
    revision:
    layers:
    window: 512
  models:
    profiler:
      encoder:
        name: sentence-transformers/all-MiniLM-L6-v2
        revision:
        layers:
        window: 512
      width: 64
      dropout: 0.2
      epochs: 8
      batch_size: 8
      learning_rate: 0.002
      weight_decay: 0.05
      schedule: cosine
      averaging: 0.0
      variant: attentive
      task: content
      input_dropout: 0.55
      heads: 1
      cues: true
      balance: 0.3
      speech_weight: 0.3
      smoothing: 0.05
      svm_c: 10.0
    pairs:
      encoder:
        name: sentence-transformers/all-MiniLM-L6-v2
        revision:
        layers:
        window: 512
      width: 48
      dropout: 0.1
      epochs: 8
      batch_size: 2
      learning_rate: 0.002
      weight_decay: 0.05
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
      input_dropout: 0.5
      rounds: 1
      cost_fc: 2.0
      cost_sp: 3.0
      cost_ss: 5.0
      decoding: pairs
      regularization: 1.0
      bags: 10
    singletons:
      encoder:
        name: sentence-transformers/all-MiniLM-L6-v2
        revision:
        layers:
        window: 512
      width: 64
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
        revision:
        layers:
        window: 512
      width: 128
      dropout: 0.3
      epochs: 6
      batch_size: 4
      learning_rate: 0.002
      weight_decay: 0.05
      schedule: cosine
      averaging: 0.0
    profiler_from:
    pairs_from:
    content_types_from:
