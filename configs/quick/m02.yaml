# ipre train-member --config quick/m02 --name quick-m02
layers: 9
frozen_share: 0.6
seed: 6
