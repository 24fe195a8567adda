# ipre train-member --config trunk/m10 --name trunk-m10
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 10
context: all
