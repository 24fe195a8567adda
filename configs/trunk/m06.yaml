# ipre train-member --config trunk/m06 --name trunk-m06
layout: one-pass
layers: 9
frozen_share: 0.7
seed: 6
adapter_rank: 8
