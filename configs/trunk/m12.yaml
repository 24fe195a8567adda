# ipre train-member --config trunk/m12 --name trunk-m12
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 12
surname_cue: false
