# Pair models on three encoders, with the first one's attention. Together they are 3.5 GB.
corpus: hieve
fresh_seeds: 5
fixed:
  encoder: {name: FacebookAI/roberta-large}
  extra_encoders: [FacebookAI/roberta-base, facebook/bart-large-cnn]
space:
  encoder.trained_layers: {choices: [0, 4], needs_gpu: true}
  features:
    - [lexical, discourse, vectors, ontology, attention]
    - [lexical, discourse, vectors, attention]
  epochs: {low: 9, high: 14}
  learning_rate: {low: 6e-4, high: 1.5e-3, log: true}
  input_dropout: {low: 0.7, high: 0.85}
  weight_decay: {low: 0.1, high: 0.5, log: true}
  cost_sp: {low: 2, high: 3}
  cost_ss: {low: 4, high: 6}
