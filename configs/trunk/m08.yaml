# ipre train-member --config trunk/m08 --name trunk-m08
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 8
oversample_to: 0
