# ipre train-member --config trunk/m14 --name trunk-m14
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 14
dropout: 0.2
