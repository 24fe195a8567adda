# ipre train-member --config trunk/m04 --name trunk-m04
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 4
features: v2
