format_version: 3
id: b8d2bc10c4804e45b02e68632cfb4aee
started: 1799403234.9589388
kind: weights
data:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  models_and_mentions_hash: 
    03cd1d1bbaffb86332248d563b901688eb27661bd3e70fad12c13ebc9ee1d775
settings:
  format_version: 3
  cpus: 1
  gpus:
  corpus: sample
  problems:
  method: optimize
  objective: avg
  match: span
  types:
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
  seeds: 1
  calibrate: true
  thresholds: []
  solver:
    name: auto
    time_limit: 60.0
    branch_steps: 300000000
  mentions: gold
  profiler:
  pairs:
  triggers:
  encoder:
    name: sentence-transformers/all-MiniLM-L6-v2
    revision:
    layers:
    window: 512
    headline: false
    trained_layers: 0
  models:
    profiler:
      encoder:
        name: sentence-transformers/all-MiniLM-L6-v2
        revision:
        layers:
        window: 512
        headline: false
        trained_layers: 0
      width: 64
      dropout: 0.2
      epochs: 8
      batch_size: 8
      learning_rate: 0.002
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
        revision:
        layers:
        window: 512
        headline: false
        trained_layers: 0
      width: 96
      dropout: 0.3
      epochs: 14
      batch_size: 2
      learning_rate: 0.0015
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
      singleton_weight: 0.0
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
        revision:
        layers:
        window: 512
        headline: false
        trained_layers: 0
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
        headline: false
        trained_layers: 0
      width: 128
      dropout: 0.2
      epochs: 5
      batch_size: 4
      learning_rate: 0.002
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
    train_on: gold
    folds: 5
    candidate_threshold: 0.15
    train_on_dev: false
    pair_members: 1
  defaults:
    searches:
      weights:
        seeds: 3
        calibrate: true
      weights-predicted:
        mentions: predicted
        thresholds:
        - 0.2
        - 0.25
        - 0.3
        - 0.35
        - 0.4
        - 0.45
        - 0.5
        - 0.55
        - 0.6
        - 0.65
        models:
          train_on: predicted
          pairs:
            singleton_weight: 1
    models:
      profiler:
        encoder:
          name: FacebookAI/roberta-base
          revision:
          layers:
          window: 512
          headline: false
          trained_layers: 0
        width: 64
        dropout: 0.2
        epochs: 8
        batch_size: 8
        learning_rate: 0.002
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
          name: FacebookAI/roberta-base
          revision:
          layers:
          window: 512
          headline: false
          trained_layers: 0
        width: 96
        dropout: 0.3
        epochs: 14
        batch_size: 2
        learning_rate: 0.0015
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
        singleton_weight: 0.0
        cost_fc: 1.3
        cost_sp: 2.5
        cost_ss: 5.0
        decoding: pairs
        regularization: 1.0
        bags: 10
        options: {}
      singletons:
        encoder:
          name: FacebookAI/roberta-base
          revision:
          layers:
          window: 512
          headline: false
          trained_layers: 0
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
          name: FacebookAI/roberta-base
          revision:
          layers:
          window: 512
          headline: false
          trained_layers: 0
        width: 128
        dropout: 0.2
        epochs: 5
        batch_size: 4
        learning_rate: 0.002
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
