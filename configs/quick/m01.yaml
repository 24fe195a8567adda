# ipre train-member --config quick/m01 --name quick-m01
layers: 9
frozen_share: 0.6
