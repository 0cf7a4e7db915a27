# A weight search on KBP, for `--corpus PATH`: train on 2015, with predicted mentions.
# It tunes on the 2015 dev documents. `--tune-on 2016`, `2017` or `2016,2017` tunes on those years,
# whose scores are then labelled as having chosen the weights.
mentions: predicted
tune_on: dev
