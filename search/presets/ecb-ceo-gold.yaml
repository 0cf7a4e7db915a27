# The best models so far for ECB+/CEO's gold mentions. Together their encoders are 3.5 GB.
corpus: ecb-ceo
models:
  train_on_dev: true
  pair_members: 3
  pairs:
    encoder: {name: FacebookAI/roberta-large}
    extra_encoders: [FacebookAI/roberta-base, facebook/bart-large-cnn]
    singleton_weight: 1
