# The best ensemble found on NewsDiscourse so far, for `newstune train best-ensemble`.
format_version: 3
kind: profiler
corpus: newsdiscourse
seeds: [0]
config:
  encoder: &large
    name: FacebookAI/roberta-large
    revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
  ensemble:
    - weight: 3
      seed: 0
      config:
        encoder: *large
        variant: direct
        width: 48
        epochs: 17
        batch_size: 8
        learning_rate: 0.00478
        weight_decay: 1.15
        dropout: 0.261
        input_dropout: 0.589
        balance: 0.00399
        f1_weight: 0.808
        speech_weight: 0.253
    - weight: 2
      seed: 1
      config:
        encoder: &base
          name: FacebookAI/roberta-base
          revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
        variant: direct
        width: 64
        epochs: 13
        batch_size: 16
        learning_rate: 0.00236
        weight_decay: 2.05
        dropout: 0.101
        input_dropout: 0.629
        balance: 0.0135
        f1_weight: 0.806
        speech_weight: 0.203
    - weight: 2
      seed: 1
      config:
        encoder: &bart
          name: facebook/bart-large-cnn
          revision: 37f520fa929c961707657b28798b30c003dd100b
        variant: direct
        width: 48
        epochs: 8
        batch_size: 16
        learning_rate: 0.00184
        weight_decay: 0.803
        dropout: 0.0114
        input_dropout: 0.465
        balance: 0.204
        f1_weight: 1.06
        speech_weight: 0.304
    - weight: 2
      seed: 0
      config:
        encoder: *large
        extra_encoders:
          - *base
          - *bart
        variant: direct
        width: 64
        epochs: 15
        batch_size: 16
        learning_rate: 0.00325
        weight_decay: 1.78
        dropout: 0.00187
        input_dropout: 0.464
        balance: 0.273
        f1_weight: 0.473
        speech_weight: 0.729
    - weight: 1
      seed: 1002
      config:
        encoder: *large
        variant: direct
        width: 48
        epochs: 9
        batch_size: 16
        learning_rate: 0.003
        weight_decay: 0.759
        dropout: 0.185
        input_dropout: 0.57
        balance: 0.193
        f1_weight: 0.628
        speech_weight: 0.695
    - weight: 1
      seed: 0
      config:
        encoder: *bart
        variant: direct
        width: 48
        epochs: 8
        batch_size: 16
        learning_rate: 0.00283
        weight_decay: 1.13
        dropout: 0.0125
        input_dropout: 0.382
        balance: 0.16
        f1_weight: 1.01
        speech_weight: 0.618
    - weight: 1
      seed: 1
      config:
        encoder: *base
        variant: direct
        width: 48
        epochs: 11
        batch_size: 16
        learning_rate: 0.00279
        weight_decay: 0.945
        dropout: 0.123
        input_dropout: 0.497
        balance: 0.188
        f1_weight: 0.856
        speech_weight: 0.899
    - weight: 1
      seed: 2
      config:
        encoder: *large
        variant: direct
        width: 48
        epochs: 10
        batch_size: 16
        learning_rate: 0.00272
        weight_decay: 0.757
        dropout: 0.188
        input_dropout: 0.548
        balance: 0.199
        f1_weight: 0.874
        speech_weight: 0.981
    - weight: 1
      seed: 0
      config:
        encoder: *large
        variant: direct
        width: 48
        epochs: 9
        batch_size: 16
        learning_rate: 0.00279
        weight_decay: 0.726
        dropout: 0.172
        input_dropout: 0.531
        balance: 0.158
        f1_weight: 1.1
        speech_weight: 0.851
    - weight: 1
      seed: 0
      config:
        encoder: *base
        variant: direct
        width: 48
        epochs: 10
        batch_size: 16
        learning_rate: 0.00291
        weight_decay: 0.715
        dropout: 0.181
        input_dropout: 0.529
        balance: 0.179
        f1_weight: 0.98
        speech_weight: 0.866
    - weight: 1
      seed: 2
      config:
        encoder: *bart
        variant: direct
        width: 48
        epochs: 9
        batch_size: 16
        learning_rate: 0.00318
        weight_decay: 0.785
        dropout: 0.211
        input_dropout: 0.549
        balance: 0.213
        f1_weight: 0.807
        speech_weight: 0.961
    - weight: 1
      seed: 1
      config:
        encoder: *large
        variant: direct
        width: 48
        epochs: 15
        batch_size: 16
        learning_rate: 0.00305
        weight_decay: 1.38
        dropout: 0.173
        input_dropout: 0.394
        balance: 0.35
        f1_weight: 1.38
        speech_weight: 0.427
    - weight: 1
      seed: 2
      config:
        encoder: *bart
        variant: direct
        width: 64
        epochs: 8
        batch_size: 16
        learning_rate: 0.00259
        weight_decay: 1.58
        dropout: 0.159
        input_dropout: 0.64
        balance: 0.0519
        f1_weight: 1.59
        speech_weight: 0.38
    - weight: 1
      seed: 2
      config:
        encoder: *large
        variant: direct
        width: 48
        epochs: 9
        batch_size: 16
        learning_rate: 0.00347
        weight_decay: 0.823
        dropout: 0.189
        input_dropout: 0.54
        balance: 0.164
        f1_weight: 0.86
        speech_weight: 0.86
    - weight: 1
      seed: 0
      config:
        encoder: *base
        variant: direct
        width: 48
        epochs: 9
        batch_size: 16
        learning_rate: 0.00261
        weight_decay: 0.774
        dropout: 0.199
        input_dropout: 0.543
        balance: 0.199
        f1_weight: 0.963
        speech_weight: 0.938
