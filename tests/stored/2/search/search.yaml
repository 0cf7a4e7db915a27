format_version: 2
id: 05a9c1404b2841ae84eeb0422929a3c0
started: 1799077516.423534
kind: profiler
data:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
settings:
  format_version: 2
  cpus: 1
  gpus:
  trials: 2
  budget:
  seeds: 1
  corpus: sample
  max_seeds: 5
  finalists: 1
  fresh_seeds:
  sampler: tpe
  sampler_seed: 0
  start_from:
  - variant: attentive
    width: 64
    epochs: 8
    learning_rate: 0.002
    batch_size: 8
    dropout: 0.2
    input_dropout: 0.55
    weight_decay: 0.05
    balance: 0.3
    averaging: 0
    speech_weight: 0.3
    heads: 1
  fixed:
    width: 4
    epochs: 6
    batch_size: 2
    learning_rate: 0.01
    encoder.name: sentence-transformers/all-MiniLM-L6-v2
  space:
    variant:
      choices:
      - attentive
      - pooled
      low:
      high:
      log: false
      when: {}
    dropout:
      choices:
      low: 0.0
      high: 0.35
      log: false
      when: {}
    input_dropout:
      choices:
      low: 0.4
      high: 0.8
      log: false
      when: {}
    weight_decay:
      choices:
      low: 0.02
      high: 1.0
      log: true
      when: {}
    balance:
      choices:
      low: 0.1
      high: 0.6
      log: false
      when: {}
    averaging:
      choices:
      - 0
      - 1
      - 2
      low:
      high:
      log: false
      when: {}
    speech_weight:
      choices:
      - 0
      - 0.3
      - 1
      low:
      high:
      log: false
      when: {}
    heads:
      choices:
      - 1
      - 2
      low:
      high:
      log: false
      when:
        variant:
        - attentive
  defaults:
    searches:
      profiler:
        corpus: newsdiscourse
        start_from:
        - variant: attentive
          width: 64
          epochs: 8
          learning_rate: 0.002
          batch_size: 8
          dropout: 0.2
          input_dropout: 0.55
          weight_decay: 0.05
          balance: 0.3
          averaging: 0
          speech_weight: 0.3
          heads: 1
        space:
          variant:
          - attentive
          - pooled
          width:
          - 48
          - 64
          - 96
          - 128
          epochs:
            low: 6
            high: 14
          learning_rate:
            low: 0.0007
            high: 0.004
            log: true
          batch_size:
          - 4
          - 8
          - 16
          dropout:
            low: 0.0
            high: 0.35
          input_dropout:
            low: 0.4
            high: 0.8
          weight_decay:
            low: 0.02
            high: 1.0
            log: true
          balance:
            low: 0.1
            high: 0.6
          averaging:
          - 0
          - 1
          - 2
          speech_weight:
          - 0
          - 0.3
          - 1
          heads:
            choices:
            - 1
            - 2
            when:
              variant:
              - attentive
    models:
      profiler:
        encoder:
          name: FacebookAI/roberta-base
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
        labels:
        input_dropout: 0.55
        heads: 1
        cues: true
        balance: 0.3
        speech_weight: 0.3
        smoothing: 0.05
        svm_c: 10.0
        options: {}
