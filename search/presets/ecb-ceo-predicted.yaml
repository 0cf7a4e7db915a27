# The best models so far for ECB+/CEO's raw text. Together their encoders are 3.5 GB.
corpus: ecb-ceo
mentions: predicted
models:
  train_on_dev: true
  pair_members: 2
  pairs:
    encoder: {name: FacebookAI/roberta-large}
    extra_encoders: [FacebookAI/roberta-base, facebook/bart-large-cnn]
  triggers:
    extra_encoders: [FacebookAI/roberta-large, facebook/bart-large-cnn]
    input_dropout: 0.5
    weight_decay: 1
