# ipre train-member --config trunk/m13 --name trunk-m13
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 13
dense: false
