# The default search: the variant `spans` on a frozen roberta-base.
corpus: casie
start_from:
  - {width: 128, epochs: 5, learning_rate: 2e-3, batch_size: 4, dropout: 0.2,
     input_dropout: 0.3, weight_decay: 0.1, threshold: 0.4}
space:
  width: [96, 128, 192]
  epochs: {low: 3, high: 8}
  learning_rate: {low: 8e-4, high: 4e-3, log: true}
  batch_size: [2, 4]
  dropout: {low: 0.05, high: 0.35}
  input_dropout: {low: 0.1, high: 0.55}
  weight_decay: {low: 0.02, high: 1.5, log: true}
  threshold: {low: 0.25, high: 0.6}
