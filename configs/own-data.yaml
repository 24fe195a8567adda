# ipre train-member --data YOUR_DATA
# The default for tables and OpenNRE files, which are smaller than IPRE and seldom 94% NA.
features: v2
both_ways: false
surname_cue: false
scout: false
context: all
frozen_share: 0
epochs: 6
learning_rate: 5.0e-5
max_sentences: 14
na_drop: auto
random_mention: true
token_noise: 0.005
