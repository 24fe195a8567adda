# ipre train-member --config trunk/m02 --name trunk-m02
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 2
