# roberta-base frozen, with its top four layers trained, and with all trained. It needs a GPU.
corpus: newsdiscourse
budget: 2h
fixed: {variant: direct, encoder.headline: true, width: 64, batch_size: 16}
space:
  encoder.trained_layers: {choices: [0, 4, all], evenly: true}
  encoder_learning_rate:
    {low: 1e-5, high: 1e-4, log: true, when: &trained {encoder.trained_layers: [4, all]}}
  layer_decay: {low: 0.8, high: 1.0, when: *trained}
  epochs: {low: 8, high: 18}
  learning_rate: {low: 1.2e-3, high: 5e-3, log: true}
  input_dropout: {low: 0.35, high: 0.8}
