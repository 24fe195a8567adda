# ipre train-member --config trunk/m09 --name trunk-m09
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 9
oversample_to: 120
