# The joint model and the frozen detector. Trials of the joint model take far longer.
corpus: ecb-ceo
space:
  variant: {choices: [spans, joint], evenly: true}
  encoder.trained_layers: {choices: [2, 4], when: &joint {variant: [joint]}}
  encoder_learning_rate: {low: 2e-5, high: 2e-4, log: true, when: *joint}
  pair_weight: {low: 0.3, high: 3, log: true, when: *joint}
  epochs: {low: 3, high: 6}
  input_dropout: {low: 0.1, high: 0.5}
  threshold: {low: 0.25, high: 0.6}
