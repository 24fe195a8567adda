# ipre train-member --config trunk/m05 --name trunk-m05
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 5
pooling: max
