# The format 2 values of the defaults that format 3 changed. Never edit a value.
triggers: {variant: tags, dropout: 0.3, epochs: 6, weight_decay: 0.05}

searches:
  weights: {seeds: 1}
  weights-predicted: {thresholds: []}
  pairs:
    corpus: hieve
    start_from:
      - {upper_layers: true, reach: 3, width: 96, epochs: 14, learning_rate: 1.5e-3, dropout: 0.3,
         input_dropout: 0.7, mention_dropout: 0.2, weight_decay: 0.1, rounds: 1, cost_fc: 1.3,
         cost_sp: 2.5, cost_ss: 5, decoding: pairs, features: [lexical, discourse, vectors, ontology]}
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
