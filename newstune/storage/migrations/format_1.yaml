# The defaults of format 1, which its files omit. Never edit a value or the order of keys.
models:
  profiler:
    {encoder: &encoder {name: FacebookAI/roberta-base, revision: null, layers: null, window: 512},
     width: 64, dropout: 0.2, epochs: 8, batch_size: 8, learning_rate: 0.002, weight_decay: 0.05,
     schedule: cosine, averaging: 0.0, variant: attentive, task: content, input_dropout: 0.55,
     heads: 1, cues: true, balance: 0.3, speech_weight: 0.3, smoothing: 0.05, svm_c: 10.0}
  pairs:
    {encoder: *encoder, width: 48, dropout: 0.1, epochs: 8, batch_size: 2, learning_rate: 0.002,
     weight_decay: 0.05, schedule: cosine, averaging: 0.0, variant: neural,
     features: [lexical, discourse, vectors, ontology], verbocean: null, schemas: null,
     input_dropout: 0.5, mention_dropout: null, upper_layers: false, reach: 0, rounds: 1,
     cost_fc: 2.0, cost_sp: 3.0, cost_ss: 5.0, decoding: pairs, regularization: 1.0, bags: 10}
  singletons:
    {encoder: *encoder, width: 64, dropout: 0.5, epochs: 6, batch_size: 8, learning_rate: 0.002,
     weight_decay: 0.05, schedule: cosine, averaging: 0.0, variant: light}
  triggers:
    {encoder: *encoder, width: 128, dropout: 0.3, epochs: 6, batch_size: 4, learning_rate: 0.002,
     weight_decay: 0.05, schedule: cosine, averaging: 0.0}

# Per-variant overrides of those defaults.
variants:
  paper: &paper
    {width: 512, dropout: 0.5, epochs: 15, batch_size: 1, learning_rate: 5.0e-5, weight_decay: 0.0,
     schedule: constant, averaging: 0.0}
  svm: &plain
    {<<: *paper, input_dropout: 0.0, cues: false, balance: 0.0, speech_weight: 0.0, smoothing: 0.0}
  basic: *plain
  document_lstm: *plain
  headline: *plain
  document_encoding: *plain
  crf_fine: *plain
  crf_coarse: *plain
  araki:
    {features: [lexical, discourse, vectors, ontology, syntactic, arguments, wordnet],
     decoding: vote_sum}

searches:
  profiler:
    corpus: newsdiscourse
    start_from:
      - {variant: attentive, width: 64, epochs: 8, learning_rate: 2e-3, batch_size: 8, dropout: 0.2,
         input_dropout: 0.55, weight_decay: 0.05, balance: 0.3, averaging: 0, speech_weight: 0.3,
         heads: 1}
    space:
      variant: [attentive, pooled]
      width: [48, 64, 96, 128]
      epochs: {low: 6, high: 14}
      learning_rate: {low: 7e-4, high: 4e-3, log: true}
      batch_size: [4, 8, 16]
      dropout: {low: 0.0, high: 0.35}
      input_dropout: {low: 0.4, high: 0.8}
      weight_decay: {low: 0.02, high: 1.0, log: true}
      balance: {low: 0.1, high: 0.6}
      averaging: [0, 1, 2]
      speech_weight: [0, 0.3, 1]
      heads: {choices: [1, 2], when: {variant: [attentive]}}
  pairs:
    corpus: hieve
    start_from:
      - {upper_layers: true, reach: 3, width: 96, epochs: 14, learning_rate: 1.5e-3, dropout: 0.3,
         input_dropout: 0.7, mention_dropout: 0.2, weight_decay: 0.1, rounds: 1, cost_fc: 1.3,
         cost_sp: 2.5, cost_ss: 5, decoding: pairs,
         features: [lexical, discourse, vectors, ontology]}
    space:
      features: [[lexical, discourse, vectors, ontology], [lexical, discourse, vectors]]
      upper_layers: [true]
      reach: [2, 3, 5]
      width: [48, 64, 96]
      epochs: {low: 10, high: 20}
      learning_rate: {low: 1.2e-3, high: 3e-3, log: true}
      dropout: {low: 0.1, high: 0.3}
      input_dropout: {low: 0.55, high: 0.8}
      mention_dropout: {low: 0.1, high: 0.3}
      weight_decay: {low: 0.05, high: 0.5, log: true}
      rounds: [1, 2]
      cost_fc: {low: 1.1, high: 1.8}
      cost_sp: {low: 2, high: 3.2}
      cost_ss: {low: 4, high: 6}
      decoding: [pairs, vote_sum, structure]

# The default pair search of the first release of format 1.
first_pair_search:
  corpus: hieve
  start_from:
    - {width: 48, epochs: 8, learning_rate: 2e-3, input_dropout: 0.5, rounds: 1, cost_fc: 2,
       cost_sp: 3, cost_ss: 5, decoding: pairs, features: [lexical, discourse, vectors, ontology]}
  space:
    features: [[lexical, discourse, vectors, ontology], [lexical, discourse, vectors]]
    width: [32, 48, 64]
    epochs: {low: 6, high: 14}
    learning_rate: {low: 1e-3, high: 4e-3, log: true}
    input_dropout: {low: 0.2, high: 0.55}
    rounds: [1, 2]
    cost_fc: {low: 1.5, high: 3}
    cost_sp: {low: 2, high: 4}
    cost_ss: {low: 3, high: 6}
    decoding: [pairs, vote_sum, structure]
