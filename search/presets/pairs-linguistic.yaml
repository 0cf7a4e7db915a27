# Both pair models, with and without the features that need the `linguistic` extra.
corpus: hieve
space:
  variant: [neural, araki]
  features:
    - [lexical, discourse, vectors, ontology, syntactic, arguments, wordnet]
    - [lexical, discourse, vectors, syntactic, wordnet]
    - [lexical, discourse, vectors, ontology]
  width: {choices: [48, 64, 96], when: &neural {variant: [neural]}}
  epochs: {low: 10, high: 20, when: *neural}
  input_dropout: {low: 0.55, high: 0.8, when: *neural}
  rounds: {choices: [1, 2], when: *neural}
  regularization: {low: 0.001, high: 1, log: true, when: {variant: [araki]}}
  cost_fc: {low: 1.1, high: 3}
  cost_sp: {low: 2, high: 4}
  cost_ss: {low: 3, high: 6}
  decoding: [pairs, vote_max, vote_sum, structure]
