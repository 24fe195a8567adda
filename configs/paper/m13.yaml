# ipre train-member --config paper/m13 --name paper-m13
layout: joined
encoder: ernie
features: v2
pooling: attention
dense: true
seed: 13
