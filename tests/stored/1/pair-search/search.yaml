format_version: 1
id: cd047c0645c9479b9baf8773aa2fac9f
started: 1798918002.3204753
kind: pairs
data:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
settings:
  format_version: 1
  cpus: 1
  gpus:
  corpus: sample
  trials: 1
  budget:
  seeds: 1
  max_seeds: 5
  finalists: 3
  fresh_seeds:
  sampler: tpe
  sampler_seed: 0
  start_from:
  - width: 48
    epochs: 8
    learning_rate: 0.002
    input_dropout: 0.5
    rounds: 1
    cost_fc: 2
    cost_sp: 3
    cost_ss: 5
    decoding: pairs
    features:
    - lexical
    - discourse
    - vectors
    - ontology
  fixed:
    encoder.name: sentence-transformers/all-MiniLM-L6-v2
  space:
    features:
      choices:
      - - lexical
        - discourse
        - vectors
        - ontology
      - - lexical
        - discourse
        - vectors
      low:
      high:
      log: false
      when: {}
    width:
      choices:
      - 32
      - 48
      - 64
      low:
      high:
      log: false
      when: {}
    epochs:
      choices:
      low: 6
      high: 14
      log: false
      when: {}
    learning_rate:
      choices:
      low: 0.001
      high: 0.004
      log: true
      when: {}
    input_dropout:
      choices:
      low: 0.2
      high: 0.55
      log: false
      when: {}
    rounds:
      choices:
      - 1
      - 2
      low:
      high:
      log: false
      when: {}
    cost_fc:
      choices:
      low: 1.5
      high: 3
      log: false
      when: {}
    cost_sp:
      choices:
      low: 2
      high: 4
      log: false
      when: {}
    cost_ss:
      choices:
      low: 3
      high: 6
      log: false
      when: {}
    decoding:
      choices:
      - pairs
      - vote_sum
      - structure
      low:
      high:
      log: false
      when: {}
  folds: 5
