# ipre train-member --config trunk/m07 --name trunk-m07
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 7
adapter_rank: 32
