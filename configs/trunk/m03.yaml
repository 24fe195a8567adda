# ipre train-member --config trunk/m03 --name trunk-m03
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 3
