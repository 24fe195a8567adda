# ipre train-member --config trunk/m15 --name trunk-m15
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 15
na_drop: 0.85
