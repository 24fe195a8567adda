# ipre train-member --config trunk/m11 --name trunk-m11
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 11
max_sentences: 3
