# The winner of `search pairs pairs-combined` on HiEve.
format_version: 3
kind: pairs
corpus: hieve
seeds:
- 0
- 1
- 2
- 3
- 4
config:
  encoder:
    name: FacebookAI/roberta-large
    revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
  epochs: 11
  learning_rate: 0.00117
  weight_decay: 0.218
  extra_encoders:
  - name: FacebookAI/roberta-base
    revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  - name: facebook/bart-large-cnn
    revision: 37f520fa929c961707657b28798b30c003dd100b
  features:
  - lexical
  - discourse
  - vectors
  - ontology
  - attention
  input_dropout: 0.763
  cost_sp: 2.01
  cost_ss: 4.97
