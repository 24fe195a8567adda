# ipre train-member --config paper/m08 --name paper-m08
layout: joined
pooling: attention
dense: true
seed: 8
