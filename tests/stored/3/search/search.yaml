format_version: 3
id: ccb4531e8a174b02a6e2af326ed37841
started: 1799403224.4048934
kind: profiler
data:
  corpus_hash: 5ef8d0ca1dbf9787f576c5766a1dd77353c82b244858cf586df1d416b93b5c97
  encoder_revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
settings:
  format_version: 3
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
  - encoder.name: FacebookAI/roberta-base
    extra_encoders: []
    encoder.trained_layers: 0
    width: 64
    epochs: 12
    learning_rate: 0.0025
    batch_size: 16
    dropout: 0.15
    input_dropout: 0.6
    weight_decay: 2.5
    balance: 0.1
    f1_weight: 1
    speech_weight: 0.3
  fixed:
    width: 4
    epochs: 6
    batch_size: 2
    learning_rate: 0.01
    encoder.name: sentence-transformers/all-MiniLM-L6-v2
  space:
    variant:
      choices:
      - direct
      low:
      high:
      log: false
      when: {}
    encoder.trained_layers:
      choices:
      - 0
      - 4
      - all
      low:
      high:
      log: false
      when: {}
      needs_gpu: true
    encoder.headline:
      choices:
      - true
      low:
      high:
      log: false
      when:
        encoder.trained_layers:
        - 4
        - all
      needs_gpu: true
    encoder_learning_rate:
      choices:
      low: 1e-05
      high: 0.0001
      log: true
      when:
        encoder.trained_layers:
        - 4
        - all
      needs_gpu: true
    layer_decay:
      choices:
      low: 0.8
      high: 1.0
      log: false
      when:
        encoder.trained_layers:
        - 4
        - all
      needs_gpu: true
    dropout:
      choices:
      low: 0.0
      high: 0.3
      log: false
      when: {}
    input_dropout:
      choices:
      low: 0.35
      high: 0.8
      log: false
      when: {}
    weight_decay:
      choices:
      low: 0.7
      high: 6.0
      log: true
      when: {}
    balance:
      choices:
      low: 0.0
      high: 0.35
      log: false
      when: {}
    f1_weight:
      choices:
      low: 0.3
      high: 3.0
      log: true
      when: {}
    speech_weight:
      choices:
      low: 0.1
      high: 1.0
      log: true
      when: {}
  defaults:
    searches:
      profiler:
        corpus: newsdiscourse
        start_from:
        - encoder.name: FacebookAI/roberta-base
          extra_encoders: []
          encoder.trained_layers: 0
          width: 64
          epochs: 12
          learning_rate: 0.0025
          batch_size: 16
          dropout: 0.15
          input_dropout: 0.6
          weight_decay: 2.5
          balance: 0.1
          f1_weight: 1
          speech_weight: 0.3
        space:
          variant:
          - direct
          encoder.name:
            choices:
            - FacebookAI/roberta-base
            - FacebookAI/roberta-large
            - facebook/bart-large-cnn
            evenly: true
          extra_encoders:
            choices:
            - []
            - - FacebookAI/roberta-base
              - facebook/bart-large-cnn
            when:
              encoder.name:
              - FacebookAI/roberta-large
            evenly: true
          encoder.trained_layers:
            choices:
            - 0
            - 4
            - all
            needs_gpu: true
          encoder.headline:
            choices:
            - true
            when:
              encoder.trained_layers:
              - 4
              - all
            needs_gpu: true
          encoder_learning_rate:
            low: 1e-05
            high: 0.0001
            log: true
            when:
              encoder.trained_layers:
              - 4
              - all
            needs_gpu: true
          layer_decay:
            low: 0.8
            high: 1.0
            when:
              encoder.trained_layers:
              - 4
              - all
            needs_gpu: true
          width:
          - 32
          - 48
          - 64
          epochs:
            low: 8
            high: 18
          learning_rate:
            low: 0.0012
            high: 0.005
            log: true
          batch_size:
          - 8
          - 16
          dropout:
            low: 0.0
            high: 0.3
          input_dropout:
            low: 0.35
            high: 0.8
          weight_decay:
            low: 0.7
            high: 6.0
            log: true
          balance:
            low: 0.0
            high: 0.35
          f1_weight:
            low: 0.3
            high: 3.0
            log: true
          speech_weight:
            low: 0.1
            high: 1.0
            log: true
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
