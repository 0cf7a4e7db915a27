corpus: sample
trials: 2
seeds: 1
finalists: 1
fixed: {width: 4, epochs: 6, batch_size: 2, learning_rate: 0.01}
