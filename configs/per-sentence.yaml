# ipre train-member --data YOUR_DATA --per-sentence
# With one checked label a sentence, the additions that help on bags gained nothing on people14's dev split.
features: v2
both_ways: false
surname_cue: false
scout: false
frozen_share: 0
context: all
epochs: 6
learning_rate: 5.0e-5
na_drop: auto
oversample_to: 0
random_mention: true
token_noise: 0.005
