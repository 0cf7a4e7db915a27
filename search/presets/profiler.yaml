# The default search: the variant `direct`, on each of three frozen encoders and on all of them.
corpus: newsdiscourse
start_from:
  - {encoder.name: FacebookAI/roberta-base, extra_encoders: [],
     width: 64, epochs: 12, learning_rate: 2.5e-3, batch_size: 16, dropout: 0.15,
     input_dropout: 0.6, weight_decay: 2.5, balance: 0.1, f1_weight: 1, speech_weight: 0.3}
space:
  variant: [direct]
  encoder.name:
    choices: [FacebookAI/roberta-base, FacebookAI/roberta-large, facebook/bart-large-cnn]
    evenly: true
  extra_encoders:
    choices: [[], [FacebookAI/roberta-base, facebook/bart-large-cnn]]
    when: {encoder.name: [FacebookAI/roberta-large]}
    evenly: true
  width: [32, 48, 64]
  epochs: {low: 8, high: 18}
  learning_rate: {low: 1.2e-3, high: 5e-3, log: true}
  batch_size: [8, 16]
  dropout: {low: 0.0, high: 0.3}
  input_dropout: {low: 0.35, high: 0.8}
  weight_decay: {low: 0.7, high: 6.0, log: true}
  balance: {low: 0.0, high: 0.35}
  f1_weight: {low: 0.3, high: 3.0, log: true}
  speech_weight: {low: 0.1, high: 1.0, log: true}
