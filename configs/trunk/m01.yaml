# ipre train-member --config trunk/m01 --name trunk-m01
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 1
