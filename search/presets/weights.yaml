# The defaults of a weight search on a corpus.
seeds: 3
calibrate: true
