# The winner of the preset ecb-ceo-predicted, for `newstune train best-ecb-ceo`.
format_version: 3
kind: weights
corpus: ecb-ceo
seeds:
- 0
weights:
  k_l:
    M2: 1.32
    C1: 0.46
    C2: 0.04
    D2: 0.62
    D3: 0.84
decisions:
  candidate_threshold: 0.15
  threshold: 0.35
  slope: 0.4655
  intercept: -0.4088
  link_threshold: 0.4
scoring:
  mentions: predicted
  tuned_on:
  - train
config:
  profiler:
    encoder:
      name: sentence-transformers/all-MiniLM-L6-v2
      revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  pairs:
    encoder:
      name: FacebookAI/roberta-large
      revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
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
    - detection
    singleton_weight: 1.0
  singletons:
    encoder:
      revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  triggers:
    encoder:
      revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
    weight_decay: 1.0
    extra_encoders:
    - name: FacebookAI/roberta-large
      revision: 722cf37b1afa9454edce342e7895e588b6ff1d59
    - name: facebook/bart-large-cnn
      revision: 37f520fa929c961707657b28798b30c003dd100b
    input_dropout: 0.5
  profiler_from:
    corpus: newsdiscourse
    corpus_hash: 
      2405699e667399e671d87cd8d3022fd34d56312dd20441875cc14f9549ecb135
    held_out: true
    seeds:
    - 1000
    threads: 1
  train_on: predicted
  train_on_dev: true
  pair_members: 2
