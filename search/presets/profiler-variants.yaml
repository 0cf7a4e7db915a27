# Every variant, the paper's among them, with the keys that apply to each. It needs a GPU.
corpus: newsdiscourse
budget: 4h
space:
  variant: [svm, basic, document_lstm, headline, document_encoding, crf_fine, crf_coarse, pooled, attentive]
  svm_c: {low: 0.01, high: 10, log: true, when: {variant: [svm]}}
  width:
    choices: [64, 128, 256, 512]
    when: &neural
      variant: [basic, document_lstm, headline, document_encoding, crf_fine, crf_coarse, pooled, attentive]
  learning_rate: {low: 5e-5, high: 3e-3, log: true, when: *neural}
  batch_size: {choices: [1, 4, 8], when: *neural}
  dropout: {low: 0.1, high: 0.5, when: *neural}
  input_dropout: {low: 0.0, high: 0.7, when: *neural}
  balance: {low: 0.0, high: 0.6, when: *neural}
  cues: {choices: [true, false], when: *neural}
  heads: {choices: [1, 2, 4], when: {variant: [attentive]}}
