# The winner of the preset ecb-ceo-gold, for `newstune train best-ecb-ceo-gold`.
format_version: 3
kind: weights
corpus: ecb-ceo
seeds:
- 0
weights:
  k_l:
    M2: 1.06
  k_s: 1.55
decisions:
  candidate_threshold:
  threshold:
  slope: 0.5008
  intercept: -0.4875
  link_threshold: 0.3
scoring:
  mentions: gold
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
    singleton_weight: 1.0
  singletons:
    encoder:
      revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  triggers:
    encoder:
      revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  profiler_from:
    corpus: newsdiscourse
    corpus_hash: 
      2405699e667399e671d87cd8d3022fd34d56312dd20441875cc14f9549ecb135
    held_out: true
    seeds:
    - 1000
    threads: 1
  train_on_dev: true
  pair_members: 3
